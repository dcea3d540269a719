"""Notices, judged by what a webhook, a fake of Slack and a real SMTP server receive."""

import email.policy
import json
import secrets
import ssl
from contextlib import ExitStack

import pytest
import standardwebhooks
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from slack_sdk.models.blocks import Block

from postern.calls.notices.notice import Item, Notice
from tests.rig import Installation, Service, Workspace, eventually, free_port, manual, secret
from tests.rig.agents import post, refusal, slack_agent
from tests.rig.clients import expect
from tests.rig.people import Person, member

HOSTILE = "<!channel> <https://example.com|x> & =?utf-8?q?=0D=0ABcc:_x@example.com?="


@pytest.fixture
def hook():
    with Service() as hook:
        hook.reply("POST", "*", status=204)
        yield hook


@pytest.fixture
def add():
    """Adds channels, and removes them at the end, so that none goes on dialling a closed port."""
    with ExitStack() as removals:

        def add(workspace, kind, name=None, **fields):
            body = {"name": name or kind, "kind": kind, **fields}
            channel = expect(workspace.api.post("/notifications", json=body))
            removals.callback(workspace.api.delete, f"/notifications/{channel['name']}")
            return channel

        yield add


def held(agent, text="Hello"):
    return post(agent, text).json()["error"]["call_id"]


def send_test(workspace, name):
    channel = expect(workspace.api.post(f"/notifications/{name}/test"))
    return channel["last_outcome"], channel["last_message"]


def last_outcome(workspace, name):
    return expect(workspace.api.get(f"/notifications/{name}"))["last_outcome"]


def end_quiet(workspace):
    workspace.installation.sql("UPDATE calls_channel SET quiet_until = NULL")


def announced(request):
    return [item["call_id"] for item in request.json["items"]]


def hostile_workspace(installation):
    slug = f"team-{secrets.token_hex(4)}"
    made = expect(installation.api.post("/workspaces", json={"slug": slug, "name": HOSTILE}))
    return Workspace(installation, slug, made["token"])


def test_a_burst_is_one_notice_without_arguments_or_decided_calls(each_workspace, service, hook, add):
    workspace = each_workspace
    agent = slack_agent(workspace, service)
    decided = held(agent, "decided")
    calls = [held(agent, f"private words {number}") for number in range(3)]
    channel_id = add(workspace, "webhook", url=hook.url)["id"]
    workspace.deny({"id": decided})
    calls.append(held(agent, "private words, late"))

    [notice] = eventually(lambda: hook.requests)
    assert sorted(announced(notice)) == sorted(calls)
    assert notice.json["text"] == f"4 calls wait for approval in {workspace.slug}"
    shown = json.loads(*manual.examples("docs/notifications.md", "json"))
    assert (notice.json.keys(), notice.json["items"][0].keys()) == (shown.keys(), shown["items"][0].keys())
    assert b"private" not in notice.body
    assert b"C0SUPPORT" not in notice.body
    link, approver = notice.json["items"][0]["url"], member(workspace, "approver")
    assert Person(workspace.installation).get(link).status_code == 302
    assert [approver.get(url).status_code for url in (link, notice.json["url"])] == [200, 200]
    assert (len(workspace.approvals()), service.requests) == (4, [])

    later = held(agent, "later")
    put_off = "SELECT 1 FROM calls_channel WHERE id = %s AND due_at = quiet_until"
    eventually(lambda: workspace.installation.sql(put_off, [channel_id]))
    assert len(hook.requests) == 1
    workspace.installation.sql("UPDATE calls_channel SET due_at = created_at WHERE due_at IS NOT NULL")
    assert announced(eventually(lambda: hook.requests[1:])[0]) == [later]


def test_a_webhook_is_signed_as_the_manual_and_the_standard_say(workspace, hook, add):
    path = f"/hooks/{secret()}"
    key = add(workspace, "webhook", url=f" {hook.url}{path}\n")["secret"]
    assert send_test(workspace, "webhook") == ("sent", "127.0.0.1 answered 204.")
    [request] = hook.requests
    assert request.path == path
    assert standardwebhooks.Webhook(key).verify(request.body, dict(request.headers))["type"] == "test"

    example = {}
    exec(*manual.examples("docs/notifications.md", "python"), example)
    assert example["is_from_postern"](key, request.headers, request.body)
    assert not example["is_from_postern"](key, request.headers, request.body + b" ")
    request.headers.replace_header("webhook-timestamp", str(int(request.headers["webhook-timestamp"]) + 1))
    assert not example["is_from_postern"](key, request.headers, request.body)
    assert (
        key[6:] not in workspace.api.get("/notifications").text + workspace.installation.everything_stored()
    )


def test_a_webhook_reaches_neither_postern_nor_a_redirects_target(workspace, hook, service, add):
    add(workspace, "webhook", "own", url=f"{workspace.installation.gateway_url}/healthz")
    outcome, message = send_test(workspace, "own")
    assert outcome == "failed"
    assert "Postern's own addresses" in message
    hook.reply("POST", "*", status=307, headers={"location": service.url})
    add(workspace, "webhook", url=hook.url)
    assert send_test(workspace, "webhook") == (
        "failed",
        "127.0.0.1 answered 307. Redirects are not followed.",
    )
    assert service.requests == []


def test_a_notice_that_may_have_arrived_is_not_sent_again(workspace, service, hook, add):
    def hang_up(_):
        raise OSError

    hook.handle("POST", "*", hang_up)
    agent = slack_agent(workspace, service)
    held(agent)
    add(workspace, "webhook", url=hook.url)
    eventually(lambda: last_outcome(workspace, "webhook") == "unknown")
    end_quiet(workspace)
    second = held(agent, "Second")
    assert announced(eventually(lambda: hook.requests[1:])[0]) == [second]


def test_unknown_outcomes_and_signed_out_credentials_are_announced(workspace, service, hook, add):
    agent = slack_agent(workspace, service, "write")
    service.reply("POST", "/chat.postMessage", status=504)
    assert refusal(response := post(agent)) == (424, "outcome_unknown")
    credential_id = expect(workspace.api.get("/credentials/slack-bot"))["id"]

    def set_health(health):
        workspace.installation.sql(
            "UPDATE connections_credential SET health = %s WHERE id = %s", [health, credential_id]
        )

    set_health("sign_in_again")
    channel_id = add(workspace, "webhook", url=hook.url)["id"]
    [notice] = eventually(lambda: hook.requests)
    credential, call = notice.json["items"]
    assert (credential["type"], credential["credential"]) == ("credential.sign_in_again", "slack-bot")
    assert (call["type"], call["call_id"]) == ("call.unknown", response.json()["error"]["call_id"])
    editor = member(workspace, "editor")
    assert [editor.get(each["url"]).status_code for each in (credential, call, notice.json)] == [200] * 3

    set_health("ok")
    told = "SELECT state FROM calls_told WHERE channel_id = %s"
    eventually(lambda: workspace.installation.sql(told, [channel_id]) == [("unknown",)])
    end_quiet(workspace)
    set_health("sign_in_again")
    [again] = eventually(lambda: hook.requests[1:])
    assert [item["type"] for item in again.json["items"]] == ["credential.sign_in_again"]


def test_a_person_gets_ten_lines_and_a_count_of_the_rest():
    texts = ["Twice.", *(f"Call {number}." for number in range(11)), "Twice.", "Call 10."]
    items = [Item("pending", "", None, text, "Review", f"/{place}", {}) for place, text in enumerate(texts)]

    lines = Notice("", "", "/all", items).lines()

    assert lines[:2] == [("Twice (2 calls).", "Review", "/all"), ("Call 0.", "Review", "/1")]
    assert lines[10:] == [("And 3 more.", "See all", "/all")]


def test_in_slack_text_stays_text_and_the_token_stays_bound(installation, service, hook, add):
    workspace = hostile_workspace(installation)
    agent = slack_agent(workspace, service)
    for number in range(12):
        held(agent, f"private words {number}")
    fields = {"credential": "slack-bot", "slack_channel": "https://acme.slack.com/archives/C0OPS"}
    elsewhere = workspace.api.post(
        "/notifications", json={"name": "x", "kind": "slack", "url": hook.url, **fields}
    )
    assert refusal(elsewhere) == (422, "credential_not_bound")
    add(workspace, "slack", url=service.url, **fields)

    [request] = eventually(lambda: service.requests)
    assert (request.headers["authorization"], request.json["channel"]) == (f"Bearer {agent.token}", "C0OPS")
    assert "&lt;!channel&gt; &lt;https://example.com|x&gt; &amp;" in request.json["text"]
    assert b"private" not in request.body
    [block] = request.json["blocks"]
    assert Block.parse(block).to_dict() == block
    parts = block["elements"][0]["elements"]
    assert {part["type"] for part in parts} == {"text", "link"}
    assert [part["url"] for part in parts if "url" in part] == [f"{workspace.url}/approvals/"]
    assert f"{agent.name} asks to call slack.post_message (12 calls)." in json.dumps(parts)

    service.reply("POST", "/chat.postMessage", json={"ok": False, "error": "not_in_channel"})
    assert "invite the app" in send_test(workspace, "slack")[1]
    expect(workspace.api.delete(f"/agents/{agent.name}"))
    assert refusal(workspace.api.delete("/credentials/slack-bot")) == (409, "credential_in_use")
    expect(workspace.api.delete("/credentials/slack-bot/origins", params={"origin": service.url}))
    eventually(lambda: "not bound" in send_test(workspace, "slack")[1])


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"kind": "webhook"}, "url"),
        ({"kind": "webhook", "url": "ftp://127.0.0.1/"}, "url"),
        ({"kind": "email", "credential": "slack-bot"}, "credential"),
        ({"kind": "email", "name": "two words"}, "name"),
        ({"kind": "slack", "credential": "absent", "slack_channel": "C1"}, "credential"),
        ({"kind": "slack", "credential": "absent", "slack_channel": "<!here>"}, "slack_channel"),
    ],
)
def test_a_bad_channel_is_refused_by_its_field(workspace, body, field):
    response = workspace.api.post("/notifications", json={"name": "ops", **body})
    assert (response.status_code, response.json()["error"]["field"]) == (422, field)
    assert expect(workspace.api.get("/notifications"))["items"] == []


class Mailbox:
    def __init__(self):
        self.envelopes = []

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        return "250 OK"


def test_mail_reaches_approvers_after_an_outage_and_a_restart(tmp_path, service):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    port, password, mailbox, logins = free_port(), secret(), Mailbox(), []
    env = {
        "POSTERN_SMTP_URL": f"smtp://127.0.0.1:{port}",
        "POSTERN_SMTP_FROM": "Postern <postern@example.com>",
        "POSTERN_SMTP_USER": "postern",
        "POSTERN_SMTP_PASSWORD": password,
        "SSL_CERT_FILE": tmp_path / "authority.pem",
    }

    def check_login(server, session, envelope, mechanism, given):
        logins.append(given.password.decode())
        return AuthResult(success=True)

    def serve(stack, **options):
        server = Controller(mailbox, "127.0.0.1", port, authenticator=check_login, **options)
        server.start()
        stack.callback(server.stop)

    with Installation(tmp_path, workers=1, env=env) as installation, ExitStack() as stack:
        workspace = hostile_workspace(installation)
        approver, _ = member(workspace, "approver"), member(workspace, "viewer")
        expect(workspace.api.post("/notifications", json={"name": "mail", "kind": "email"}))
        with ExitStack() as plain:
            serve(plain, auth_require_tls=False)
            assert "STARTTLS" in send_test(workspace, "mail")[1]
            assert logins == []
        with ExitStack() as refusing:
            serve(refusing, tls_context=tls, data_size_limit=10)
            assert "answered 552" in send_test(workspace, "mail")[1]
        call = held(slack_agent(workspace, service), "private words")
        eventually(lambda: "refused" in workspace.api.get("/notifications/mail").text)
        installation.stop()
        serve(stack, tls_context=tls, require_starttls=True, auth_required=True)
        installation.start()
        eventually(lambda: last_outcome(workspace, "mail") == "sent")

    [envelope] = mailbox.envelopes
    assert (logins, envelope.mail_from) == ([password] * 2, "postern@example.com")
    assert sorted(envelope.rcpt_tos) == sorted([installation.email, approver.email])
    message = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert message["Subject"].startswith("[Postern] 1 call waits for approval in <!channel>")
    assert (message["Bcc"], message.get_content_type()) == (None, "text/plain")
    assert f"Review: {workspace.url}/approvals/{call}/" in message.get_content()
    assert "private" not in message.get_content()
