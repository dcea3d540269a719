"""Ready-made agents whose one connection points at the `service` fake."""

import pytest

from tests.rig.markers import secret

POSTED = {"ok": True, "channel": "C0SUPPORT", "ts": "1700000000.000100"}


def slack_spec(service, access="approval", *, policy=None, **fields):
    tool = {"name": "slack", "connector": "slack", "url": service.url, "credential": "slack-bot", **fields}
    return {"tools": [tool | ({"access": access} if access else {})], "policy": {"tools": policy or ""}}


def slack_agent(workspace, service, access="approval", **fields):
    """Its `token` is the credential's value."""
    token = secret("xoxb-")
    workspace.credential("slack-bot", {"token": token}, connector="slack", origins=[service.url])
    service.reply("POST", "/chat.postMessage", json=POSTED)
    service.reply("*", "/conversations.list", json={"ok": True, "channels": [{"id": "C0SUPPORT"}]})
    agent = workspace.agent(slack_spec(service, access, **fields))
    agent.token = token
    return agent


def http_agent(workspace, service, access="write", *, policy="", **fields):
    """Its connection is `api`, at the fake's /v1."""
    token = secret()
    workspace.credential("api-key", {"token": token})
    tool = {"name": "api", "kind": "http", "url": f"{service.url}/v1", "credential": "api-key", **fields}
    tool |= {"access": access} if access else {}
    agent = workspace.agent({"tools": [tool], "policy": {"tools": policy}})
    agent.token = token
    return agent


def post(agent, text="Hello", **options):
    return agent.call("slack.post_message", channel="C0SUPPORT", text=text, **options)


def outcome(agent, call_id):
    return agent.http.get(f"/calls/{call_id}", params={"wait": 40}).json()


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


@pytest.fixture
def slack(workspace, service):
    """Writes need approval."""
    return slack_agent(workspace, service)
