"""Only an authorised person decides, and only about what they saw."""

from tests.rig import eventually
from tests.rig.clients import expect
from tests.rig.people import member


def test_only_an_approvers_own_form_decides(workspace, agent, post, posted):
    call = post("Hello")
    link = f"{workspace.url}/approvals/{call['id']}/"
    approver, viewer = member(workspace, "approver"), member(workspace, "viewer")
    fields = {"digest": call["digest"], "decision": "approve", "seen": f"{call['id']} {call['digest']}"}

    for url in (
        link,
        *(link + verb for verb in ("approve", "deny", "edit")),
        f"{workspace.url}/approvals/several",
    ):
        assert approver.get(url, params=fields).status_code in (200, 405)
        assert approver.http.post(url, data=fields).status_code == 403
        assert viewer.post(url, **fields).status_code in (403, 405)
        assert agent.http.post(url, data=fields).status_code == 403
    assert "Deciding needs the approver role" in viewer.get(link).text
    assert approver.post(link + "approve", digest="0" * 64).status_code == 409
    assert [each["id"] for each in workspace.approvals()] == [call["id"]]

    assert approver.post(link + "approve", **fields).status_code == 302
    assert eventually(posted) == ["Hello"]
    assert "has already approved" in approver.post(link + "approve", **fields).text


def test_the_api_decides_several_each_by_its_own_digest(workspace, installation, post, posted):
    good, swapped = post("Good"), post("Swapped")
    calls = [{"id": id, "digest": good["digest"]} for id in (good["id"], swapped["id"], "call_none")]
    body = {"decision": "approve", "calls": calls}

    foreign = expect(installation.new_workspace().api.post("/approvals/decide", json=body))["items"]
    assert {item["error"]["code"] for item in foreign} == {"not_found"}
    items = expect(workspace.api.post("/approvals/decide", json=body))["items"]
    assert [item["error"] and item["error"]["code"] for item in items] == [
        None,
        "digest_mismatch",
        "not_found",
    ]
    assert eventually(posted) == ["Good"]

    expect(workspace.api.post("/approvals/decide", json=body | {"decision": "deny", "reason": "No."}))
    assert [(call["id"], call["reason"]) for call in workspace.calls(state="rejected")] == [
        (swapped["id"], "No.")
    ]
    assert workspace.api.post("/approvals/decide", json=body | {"calls": calls * 34}).status_code == 422


def test_an_edit_keeps_the_exact_text_of_what_was_left_alone(workspace, service, post):
    call = post("One\r\ntwo\u202e", thread_ts="1.0")
    approver, url = member(workspace, "approver"), f"{workspace.url}/approvals/{call['id']}/edit"
    escaped = r'"One\r\ntwo\u202e"'
    names = {name: f"argument_{number}" for number, name in enumerate(call["arguments"])}
    typed = {names["channel"]: "C0OTHER", names["text"]: escaped, names["thread_ts"]: "1.0"}

    assert escaped.strip('"') in approver.get(url).text
    assert approver.post(f"{url}?json", digest=call["digest"], argument_0="[]").status_code == 422
    assert approver.post(url, digest=call["digest"], **typed).status_code == 302
    assert eventually(lambda: service.requests)[0].json == call["arguments"] | {"channel": "C0OTHER"}
