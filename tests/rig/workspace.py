"""A workspace and its agents, driven through the REST API and the gateway."""

import secrets

from tests.rig.clients import expect
from tests.rig.programs import eventually


class Workspace:
    def __init__(self, installation, slug, token):
        self.installation = installation
        self.slug = slug
        self.token = token
        self.url = f"{installation.url}/w/{slug}"
        self.api_url = f"{installation.url}/api/v1/workspaces/{slug}"
        self.api = installation.client(self.api_url, token)

    def api_as(self, role):
        """A client whose token has that role. Its owner is still the admin."""
        made = expect(self.api.post("/tokens", json={"name": f"{role}-{secrets.token_hex(3)}", "role": role}))
        return self.installation.client(self.api_url, made["token"])

    def credential(self, name, values, **extra):
        return expect(self.api.post("/credentials", json={"name": name, "values": values, **extra}))

    def agent(self, spec, name=None):
        name = name or f"agent-{secrets.token_hex(3)}"
        expect(self.api.post("/agents", json={"name": name, "spec": spec}))
        key = expect(self.api.post(f"/agents/{name}/keys", json={}))
        return Agent(self, name, key["key"], key["id"])

    def approvals(self):
        return expect(self.api.get("/approvals", params={"state": "pending"}))["items"]

    def pending(self):
        """Waits for an approval, and returns the newest."""
        return eventually(self.approvals)[0]

    def approve(self, item, **extra):
        body = {"digest": item["digest"], **extra}
        return expect(self.api.post(f"/approvals/{item['id']}/approve", json=body))

    def deny(self, item, reason="Not now."):
        return expect(self.api.post(f"/approvals/{item['id']}/deny", json={"reason": reason}))

    def calls(self, **filters):
        return expect(self.api.get("/calls", params=filters))["items"]


class Agent:
    def __init__(self, workspace, name, key, key_id):
        self.workspace = workspace
        self.name = name
        self.key = key
        self.key_id = key_id
        self.http = workspace.installation.client(workspace.installation.gateway_url, key)

    def call(self, tool, /, *, wait=0, **arguments):
        """The gateway's response. `wait` is how many seconds a call may be held for a person."""
        return self.http.post(f"/tools/{tool}", json=arguments, headers={"Prefer": f"wait={wait}"})

    def update(self, spec):
        """Saves a new version, and waits until every worker has heard of it."""
        version = expect(self.workspace.api.post(f"/agents/{self.name}/versions", json={"spec": spec}))
        self.workspace.installation.hearing.catch_up()
        return version
