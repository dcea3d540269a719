import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig import Installation, Reply, eventually
from tests.rig.agents import POSTED, http_agent, outcome, post, refusal, slack_agent, slack_spec

MESSAGE = {"channel": "C0SUPPORT", "text": "Hello"}


def at_once(agent, count, **options):
    """Posts the same message through every worker."""
    installation = agent.workspace.installation
    clients = [installation.client(url, agent.key) for url in installation.gateway_urls]
    headers = {"Prefer": "wait=0", **options}
    with ThreadPoolExecutor(count) as pool:
        return list(
            pool.map(
                lambda n: clients[n % len(clients)].post(
                    "/tools/slack.post_message", json=MESSAGE, headers=headers
                ),
                range(count),
            )
        )


def keyed(agent, key, text="Hello"):
    headers = {"Idempotency-Key": key, "Prefer": "wait=0"}
    return agent.http.post("/tools/slack.post_message", json=MESSAGE | {"text": text}, headers=headers)


def hang_up(_):
    raise OSError


def test_the_same_request_at_once_makes_one_approval(each_workspace, service):
    answers = at_once(slack_agent(each_workspace, service), 20)
    assert {answer.json()["error"]["call_id"] for answer in answers} == {each_workspace.pending()["id"]}
    assert len(each_workspace.calls()) == 1


def test_it_replays_for_ten_minutes_after_it_was_sent(workspace, service, slack):
    call_id = post(slack).json()["error"]["call_id"]
    workspace.approve(workspace.pending())
    outcome(slack, call_id)

    again = slack.call("slack.post_message", text="Hello", channel="C0SUPPORT").json()
    assert (again["result"], again["replay"]) == (POSTED["ts"], True)
    assert "Nothing was sent again" in again["notice"]
    assert len(service.requests) == 1

    workspace.installation.sql("UPDATE calls_call SET finished_at = '2020-01-01' WHERE id = %s", [call_id])
    assert post(slack).json()["error"]["call_id"] != call_id


def test_a_call_that_failed_can_be_asked_for_anew(workspace, service, slack):
    service.reply("POST", "/chat.postMessage", json={"ok": False, "error": "not_in_channel"})
    call_id = post(slack).json()["error"]["call_id"]
    workspace.approve(workspace.pending())
    assert "not_in_channel" in outcome(slack, call_id)["error"]["message"]
    assert post(slack).json()["error"]["call_id"] != call_id


def test_writes_that_need_no_approval_are_each_sent(each_workspace, service):
    answers = at_once(slack_agent(each_workspace, service, "write"), 12)
    assert [answer.status_code for answer in answers] == [200] * 12
    assert len(service.requests) == len(each_workspace.calls(state="succeeded")) == 12


def test_a_fresh_key_forces_a_new_call_and_a_used_one_returns_its_own(workspace, service, slack):
    first, second, again = (keyed(slack, key).json()["error"]["call_id"] for key in "aba")
    assert first == again != second
    assert refusal(keyed(slack, "a", "Changed")) == (409, "idempotency_key_reused")
    assert len(workspace.approvals()) == 2

    other = workspace.agent(slack_spec(service))
    assert keyed(other, "a").json()["error"]["call_id"] not in (first, second)
    assert other.http.get(f"/calls/{first}").status_code == 404


def test_a_key_is_free_again_if_its_call_never_began(workspace, service):
    agent = slack_agent(workspace, service, "write")
    service.reply("POST", "/chat.postMessage", json={"ok": False}, status=429)
    assert keyed(agent, "a").status_code == 429
    service.reply("POST", "/chat.postMessage", json={"ok": False, "error": "internal_error"}, status=500)
    assert [keyed(agent, "a").status_code for _ in range(2)] == [502, 502]
    assert len(service.requests) == 2


def test_duplicates_with_one_key_send_once(each_workspace, service):
    agent = slack_agent(each_workspace, service, "write")
    answers = at_once(agent, 12, **{"Idempotency-Key": "once", "Prefer": "wait=20"})
    assert [answer.json()["result"] for answer in answers] == [POSTED["ts"]] * 12
    assert len(service.requests) == 1


@pytest.mark.parametrize("fault", [hang_up, lambda _: Reply(status=504)], ids=["hangs up", "proxy gives up"])
def test_a_write_in_doubt_is_not_sent_again_until_a_person_settles_it(workspace, service, fault):
    agent = http_agent(workspace, service)
    service.handle("PUT", "/v1/orders/1", fault)

    first, second = (agent.http.put("/http/api/orders/1", json={"n": 1}) for _ in range(2))

    assert refusal(first) == refusal(second) == (424, "outcome_unknown")
    assert len(service.requests) == 1
    [call] = workspace.calls(state="unknown")
    service.reply("PUT", "/v1/orders/1", json={})
    assert (
        workspace.api.post(f"/calls/{call['id']}/settle", json={"arrived": False}).json()["state"] == "failed"
    )
    assert workspace.api.post(f"/calls/{call['id']}/settle", json={"arrived": True}).status_code == 409
    assert agent.http.put("/http/api/orders/1", json={"n": 1}).status_code == 200


def test_a_retry_after_a_worker_dies_mid_write_sends_nothing(tmp_path, service):
    release = threading.Event()
    with Installation(tmp_path, production=True) as installation, ThreadPoolExecutor() as pool:
        workspace = installation.new_workspace()
        agent = slack_agent(workspace, service, "write")
        service.handle("POST", "/chat.postMessage", lambda _: release.wait(60) and POSTED)
        pool.submit(post, agent)
        eventually(lambda: service.requests)
        installation.workers[0].kill()
        release.set()

        survivor = installation.client(installation.gateway_urls[1], agent.key)
        retried = survivor.post("/tools/slack.post_message", json=MESSAGE)

        assert refusal(retried) == (424, "outcome_unknown")
        assert [call["state"] for call in workspace.calls()] == ["unknown"]
        assert len(service.requests) == 1
