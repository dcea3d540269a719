"""The main job, for any installation to show that it can do it."""

import re

from tests.rig.agents import outcome, post, slack_agent
from tests.rig.people import member


def read_and_approved_write(workspace, service):
    agent = slack_agent(workspace, service)
    assert agent.call("slack.list_channels").json()["result"][0]["id"] == "C0SUPPORT"
    assert post(agent).status_code == 428
    item = workspace.pending()

    person = member(workspace, "approver")
    page = person.get(f"{workspace.url}/approvals/{item['id']}/").text
    assets = set(re.findall(r'"(/static/[^"#]+)', page))
    assert len(assets) > 4
    assert {person.get(asset).status_code for asset in assets} == {200}
    person.post(f"{workspace.url}/approvals/{item['id']}/approve", digest=item["digest"])

    assert outcome(agent, item["id"])["state"] == "succeeded"
    assert [request.method for request in service.requests] == ["GET", "POST"]
    assert {request.headers["Authorization"] for request in service.requests} == {f"Bearer {agent.token}"}
