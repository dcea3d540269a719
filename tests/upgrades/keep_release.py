"""Keeps a data folder made by this release: `python -m tests.upgrades.keep_release`.

Run it once for each release. Every secret in the folder was made for it, and opens nothing else.
"""

import json
import secrets
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.rig import Installation, Service
from tests.rig.agents import POSTED, outcome, post, slack_spec
from tests.rig.clients import expect
from tests.rig.people import Person

RELEASES = Path(__file__).with_name("releases")
# The credential's origin and the approval's digest hold this port. No other test can be given it.
SERVICE_PORT = 32411


def fake_slack():
    service = Service(port=SERVICE_PORT)
    service.reply("POST", "/chat.postMessage", json=POSTED)
    service.reply("GET", "/conversations.list", json={"ok": True, "channels": [{"id": "C0SUPPORT"}]})
    return service


def _hang_up(request):
    raise OSError


def _make_calls(workspace, agent, service):
    expect(agent.call("slack.list_channels"))
    agent.call("slack.no_such_operation")
    post(agent, "Rejected")
    workspace.deny(workspace.pending(), "Too early.")
    for text in "Sent", "Lost":
        post(agent, text)
        workspace.approve(item := workspace.pending())
        outcome(agent, item["id"])
        service.handle("POST", "/chat.postMessage", _hang_up)
    post(agent, "Waiting")


def _fill(installation, service):
    workspace = installation.new_workspace()
    person = Person(installation, "approver@example.com", secrets.token_hex(12)).join(workspace, "approver")
    workspace.credential(
        "slack-bot", {"token": (secret := f"kept-{secrets.token_hex(12)}")}, origins=[service.url]
    )
    agent = workspace.agent(slack_spec(service, "read"), name="support")
    agent.update(slack_spec(service, "approval"))
    revoked = expect(workspace.api.post("/agents/support/keys", json={}))
    expect(workspace.api.delete(f"/agents/support/keys/{revoked['id']}"))
    _make_calls(workspace, agent, service)
    person_token = person.new_token(workspace, "viewer")
    listed = ["members", "tokens", "credentials", "agents", "agents/support/versions", "calls", "changes"]
    return {
        "workspace": workspace.slug,
        "admin_token": workspace.token,
        "person": {"email": person.email, "password": person.password, "token": person_token},
        "agent_key": agent.key,
        "revoked_key": revoked["key"],
        "credential_value": secret,
        "lists": {path: expect(workspace.api.get(f"/{path}"))["items"] for path in listed},
    }


def main():
    with tempfile.TemporaryDirectory() as scratch, fake_slack() as service:
        with Installation(scratch, workers=1) as installation:
            facts = _fill(installation, service)
        archive = shutil.make_archive(RELEASES / version("postern"), "zip", installation.home)
    Path(archive).with_suffix(".json").write_text(json.dumps(facts, indent=1) + "\n")


if __name__ == "__main__":
    main()
