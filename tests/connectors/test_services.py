"""What single services ask of the gateway, beyond the contract that they all share."""

import base64
import json
from email import message_from_bytes, policy

import pytest

from postern.connections import catalog
from postern.errors import Invalid
from tests.rig import eventually, free_port, secret

SEND = "/gmail/v1/users/me/messages/send"
ONLY_TO_BILLING = """
@id("mail-to-billing")
permit (principal, action == Action::"http", resource in Server::"gmail")
when { resource.name == "send" &&
       context.args.hasTag("to") && context.args.getTag("to") == "billing@example.com" &&
       !context.lists.hasTag("cc") && !context.lists.hasTag("bcc") };
"""


@pytest.fixture
def connect(workspace, service):
    def connect(id, access="write", values=None, url=service.url, **spec):
        workspace.credential(id, values or {"token": secret()}, connector=id, origins=[service.url, url])
        tool = {"name": id, "connector": id, "credential": id, "url": url}
        return workspace.agent({"tools": [tool | ({"access": access} if access else {})], **spec})

    return connect


def encoded(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def test_policy_sees_the_recipients_inside_gmails_raw(connect, service):
    service.reply("POST", SEND, json={"id": "m1"})
    agent = connect("gmail", access=None, policy={"tools": ONLY_TO_BILLING})
    allowed = encoded("To: Billing <Billing@Example.com>\r\nSubject: Hi\r\n\r\nPaid.")
    headers = [
        "To: other@example.org",
        "To: billing@example.com, other@example.org",
        "To: billing@example.com\r\nTo: other@example.org",
        "To: billing@example.com,\r\n other@example.org",
        'To: "billing@example.com" <other@example.org>',
        "To: billing@example.com\r\nbcc: other@example.org",
        "To: billing@example.com\r\nResent-To: other@example.org",
    ]
    refused = [{"raw": encoded(f"{header}\r\n\r\nPaid.")} for header in headers] + [
        {"to": "billing@example.com", "raw": encoded("To: other@example.org\r\n\r\nPaid.")},
        {"to": "billing@example.com", "subject": "Hi\r\nBcc: other@example.org"},
        {"to": "billing@example.com", "cc": ["other@example.org"]},
    ]

    for arguments in refused:
        assert agent.call("gmail.send", **arguments).status_code in (403, 422), arguments
    assert agent.http.post(f"/http/gmail{SEND}", json=refused[0]).status_code == 403
    assert service.requests == []

    assert agent.call("gmail.send", raw=allowed).json()["result"] == "m1"
    assert agent.call("gmail.send", to="billing@example.com", subject="Grüße", body="5 €").status_code == 200
    as_given, written = (base64.urlsafe_b64decode(sent.json["raw"] + "==") for sent in service.requests)
    message = message_from_bytes(written, policy=policy.default)
    assert encoded(as_given.decode()) == allowed
    assert (message["to"], message["subject"]) == ("billing@example.com", "Grüße")
    assert message.get_content().strip() == "5 €"


def test_a_mail_is_read_as_headers_and_text(connect, service):
    # Gmail turns the text into UTF-8, and leaves the sender's header as it was.
    latin = [{"name": "Content-Type", "value": "text/plain; charset=iso-8859-1"}]
    versions = [
        {"mimeType": "text/plain", "headers": latin, "body": {"data": encoded("Grüße,\r\nBilling")}},
        {"mimeType": "text/html", "body": {"data": encoded("<p>Grüße</p>")}},
    ]
    file = {"mimeType": "application/pdf", "filename": "bill.pdf", "body": {"attachmentId": "a1", "size": 9}}
    payload = {
        "headers": [{"name": "From", "value": "billing@example.com"}, {"name": "Received", "value": "by x"}],
        "parts": [{"mimeType": "multipart/alternative", "parts": versions}, file],
    }
    service.reply("GET", "/gmail/v1/users/me/messages/m1", json={"id": "m1", "payload": payload})

    assert connect("gmail", "read").call("gmail.read_message", message_id="m1").json()["result"] == {
        "id": "m1",
        "from": "billing@example.com",
        "text": "Grüße,\nBilling",
        "attachments": [{"filename": "bill.pdf", "type": "application/pdf", "size": 9, "id": "a1"}],
    }


def test_a_malformed_mail_is_read_and_one_with_a_huge_header_is_not_sent(connect, service):
    part = {"mimeType": "text/html", "body": {"data": encoded("<![x ]>Hi" + "<a " * 30_000)}}
    service.reply("GET", "/gmail/v1/users/me/messages/m1", json={"id": "m1", "payload": part})
    agent = connect("gmail", "write")

    assert agent.call("gmail.read_message", message_id="m1").json()["result"]["text"] == "Hi"
    refused = agent.call("gmail.send", raw=encoded(f"To: a@example.com\nContent-Type: {';' * 90_000}\n\nHi"))
    assert "Content-Type has more than 4,000 characters" in refused.json()["error"]["message"]
    assert [request.method for request in service.requests] == ["GET"]


@pytest.mark.parametrize("outcome", ["sent", "echoed", "redirected", "unreachable"])
def test_telegrams_token_reaches_telegram_and_nothing_else(connect, workspace, service, outcome):
    marker = secret()
    path = f"/bot123:{marker}/sendMessage"
    replies = {
        "echoed": {"status": 404, "json": {"ok": False, "description": f"No {path.replace(':', '%3A')}"}},
        "redirected": {"status": 302, "headers": {"Location": service.url + path}},
    }
    service.reply("*", "*", **replies.get(outcome, {"json": {"ok": True, "result": {"message_id": 7}}}))
    url = f"http://127.0.0.1:{free_port()}" if outcome == "unreachable" else service.url
    agent = connect("telegram", values={"token": f"123:{marker}"}, url=url)
    message = {"chat_id": 1, "text": "Hi"}

    answers = [
        agent.call("telegram.send_message", **message),
        agent.http.post("/http/telegram/sendMessage", json=message),
    ]

    eventually(lambda: len(workspace.calls()) == 2)
    installation = workspace.installation
    assert [request.path for request in service.requests] == ([] if outcome == "unreachable" else [path] * 2)
    assert (answers[0].status_code == 200) == (outcome == "sent")
    assert installation.env["POSTERN_LOG_LEVEL"] == "DEBUG"
    assert "/bot{token}/sendMessage" in str(installation.everything_stored())
    shown = [f"{answer.headers} {answer.text}" for answer in answers] + [json.dumps(workspace.calls())]
    for text in (*shown, installation.logs(), installation.everything_stored()):
        assert marker not in str(text)


@pytest.mark.parametrize("id", ["jira", "confluence"])
def test_an_atlassian_site_cannot_move_the_host(workspace, id):
    def save(name, **values):
        values |= {"basic": f"automation@example.com:{secret()}"}
        return workspace.api.post("/credentials", json={"name": name, "connector": id, "values": values})

    forms = ["acme", " ACME.atlassian.net\n", "https://acme.atlassian.net/jira/your-work?a=b#c"]
    for number, site in enumerate(forms):
        assert save(f"good-{number}", site=site).json()["origins"] == ["https://acme.atlassian.net"]
    for site in [
        *("example.org", "example.org/", "example.org#", "example.org?", "example.org\\", "localhost:1/"),
        *(
            "acme.atlassian.net.example.org",
            "acme.atlassian.net@example.org",
            "example.org/acme.atlassian.net",
        ),
    ]:
        refusal = save("bad", site=site)
        assert (refusal.status_code, "acme.atlassian.net" in refusal.text) == (422, True), site
    assert save("bad", site="acme", cloud_id="../../admin").status_code == 422
    assert "https://api.atlassian.com" in save("scoped", site="acme", cloud_id="c1").json()["origins"]


def test_a_linear_mutation_cannot_hide_in_a_read(connect, service):
    service.reply("POST", "/graphql", json={"data": {}})
    agent = connect("linear", "read")
    read, write = "query Read { viewer { id } }", 'mutation Write { issueDelete(id: "1") { success } }'
    hidden = [
        ("", json.dumps({"query": f"# query\r{write}"})),
        ("", json.dumps({"query": f"\ufeff,,{write}"})),
        ("", json.dumps({"query": f"{read} {write}", "operationName": "Write"})),
        ("", json.dumps([{"query": read}, {"query": write}])),
        ("", json.dumps({"query": write, "QUERY": read}).replace("QUERY", "\\u0071uery")),
        ("", json.dumps({"query": read, "extensions": {"persistedQuery": {"sha256Hash": "0"}}})),
        ("", json.dumps({"query": "{ ...F } fragment F on Query { a: pushSubscriptionTest { success } }"})),
        (f"?query={write}", json.dumps({"query": read})),
    ]

    def post(query, body):
        headers = {"Content-Type": "application/json"}
        return agent.http.post(f"/http/linear/graphql{query}", content=body, headers=headers).status_code

    for query, body in hidden:
        assert post(query, body) in (400, 403, 422), body
    assert service.requests == []
    assert post("", json.dumps({"query": f"# {write}\n{read}"})) == 200


def test_a_linear_write_that_did_not_succeed_is_a_failure(connect, service):
    service.reply("POST", "/graphql", json={"data": {"issueCreate": {"success": False, "issue": None}}})

    assert connect("linear").call("linear.create_issue", team_id="t1", title="Crash").status_code == 502


def test_a_notion_database_with_two_data_sources_is_not_guessed_at(connect, service):
    sources = [{"id": "s1", "name": "Tasks"}, {"id": "s2", "name": "Bugs"}]
    service.reply("GET", "/v1/databases/d1", json={"data_sources": sources})
    agent = connect("notion")

    for tool in ("notion.query_database", "notion.create_page"):
        assert "s1 (Tasks), s2 (Bugs)" in agent.call(tool, database_id="d1").json()["error"]["message"]
    assert {request.method for request in service.requests} == {"GET"}


def test_a_drive_upload_holds_its_details_and_its_text(connect, service):
    service.reply("POST", "/upload/drive/v3/files", json={"id": "f1"})

    connect("google-drive").call(
        "google-drive.create_file", name="Plan", content="5 €", convert_to="document"
    )

    [sent] = service.requests
    upload = message_from_bytes(f"Content-Type: {sent.headers['content-type']}\r\n\r\n".encode() + sent.body)
    details, text = (part.get_payload(decode=True).decode() for part in upload.get_payload())
    assert json.loads(details) == {"name": "Plan", "mimeType": "application/vnd.google-apps.document"}
    assert (upload.get_content_type(), text) == ("multipart/related", "5 €")


def test_each_stripe_write_has_its_own_idempotency_key(connect, service):
    service.reply("POST", "/v1/refunds", json={"id": "re_1"})
    agent = connect("stripe")

    for charge in ("ch_1", "ch_2"):
        agent.call("stripe.create_refund", charge_id=charge, amount=500)

    assert len({request.headers["idempotency-key"] for request in service.requests}) == 2


@pytest.mark.parametrize(
    "pasted",
    [
        "acme",
        "acme.sentry.io",
        "https://acme.sentry.io/issues/1/",
        "https://us.sentry.io/organizations/acme/issues/",
    ],
)
def test_a_sentry_organization_is_taken_from_any_link(pasted):
    assert (
        catalog.get("sentry").clean_values({"token": "t", "organization": pasted})["organization"] == "acme"
    )


def test_a_phone_number_is_not_taken_for_its_whatsapp_id():
    with pytest.raises(Invalid, match="Phone number ID"):
        catalog.get("whatsapp").clean_values({"token": "t", "phone_number_id": "+1 555 555 0100"})
