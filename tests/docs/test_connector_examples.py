"""The connector that the manual builds up, and the examples that it gives for its tests."""

from urllib.parse import unquote

import pytest

from postern import yamltext
from tests.connectors.bench import reply_of
from tests.rig import manual, secret
from tests.rig.clients import expect

CONNECTOR, STEPS, ERRORS, MAIL, EXAMPLES = (
    yamltext.parse(text, "the manual") for text in manual.examples("docs/writing-connectors.md", "yaml")
)


def write(fragment, *arguments):
    return {
        "summary": "A write.",
        "access": "write",
        "args": {name: {"type": "string"} for name in arguments},
    } | fragment


@pytest.fixture
def tickets(workspace, service):
    more = {"move": write(STEPS, "issue", "status"), "send": write(MAIL, "raw", "to", "subject")}
    document = CONNECTOR | ERRORS | {"operations": CONNECTOR["operations"] | more}
    expect(workspace.api.post("/connectors", json={"document": document}))
    values = EXAMPLES["credential"] | {"token": secret()}
    workspace.credential("tickets", values, connector="tickets", origins=[service.url])
    tool = {"name": "tickets", "connector": "tickets", "credential": "tickets", "access": "write"}
    return workspace.agent({"tools": [tool | {"url": f"{service.url}/api"}]})


@pytest.mark.parametrize("operation", EXAMPLES["operations"])
def test_an_operation_does_what_its_example_says(tickets, service, operation):
    example = EXAMPLES["operations"][operation]
    service.handle("*", "*", lambda _: reply_of(example))

    answer = expect(tickets.call(f"tickets.{operation}", **example["args"]))

    [request] = service.requests
    assert f"{request.method} {unquote(request.target)}" == example["sends"]
    assert (request.json if request.body else None) == example.get("body")
    assert (answer["result"], answer.get("next")) == (example["result"], example.get("next"))


def test_steps_encoders_and_errors(tickets, service):
    service.reply("GET", "*", json={"transitions": [{"id": "31", "name": "Done"}]})
    service.reply("POST", "*", json={})
    service.reply("POST", "/api/users/me/messages/send", json={"ok": False, "error": "not_in_channel"})

    expect(tickets.call("tickets.move", issue="A-1", status="done"))
    failed = tickets.call("tickets.send", to="editor@example.com", subject="Hello")

    _, move, send = service.requests
    assert move.json == {"transition": {"id": "31"}}
    assert list(send.json) == ["raw"]
    assert "Invite the app first." in failed.json()["error"]["message"]
