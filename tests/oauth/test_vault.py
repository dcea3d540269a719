"""A client that is kept in a real Vault, with a web process that has no private key."""

import httpx
import pytest

from tests.oauth.world import agent_for, custom
from tests.rig import Process, eventually, free_port, require, secret
from tests.rig.clients import expect
from tests.rig.programs import listening

pytestmark = pytest.mark.parametrize("workspace", ["separate"], indirect=True)


@pytest.fixture
def vault(tmp_path, workspace):
    port, token = free_port(), secret()
    options = ["-dev-no-store-token", f"-dev-listen-address=127.0.0.1:{port}", f"-dev-root-token-id={token}"]
    command, url = [require("vault"), "server", "-dev", *options], f"http://127.0.0.1:{port}"
    with (
        Process(command, tmp_path / "vault.log", lambda: listening(port)),
        httpx.Client(base_url=f"{url}/v1/secret", headers={"X-Vault-Token": token}, trust_env=False) as http,
    ):
        eventually(lambda: http.get("/config").is_success)
        store = {"name": "vault", "kind": "vault", "prefix": "team/", "settings": {"url": url}}
        expect(workspace.api.post("/stores", json=store | {"login": {"token": token}}))
        yield http


def test_token_goes_next_to_its_client_and_only_it_is_removed(vault, workspace, editor, fake, service):
    def read(path):
        return vault.get(f"/data/{path}").json().get("data", {}).get("data") or {}

    assert not list((workspace.installation.folder / "elsewhere").rglob("*key*"))
    client = fake.new_client(rotates=True)
    expect(vault.post("/data/team/oauth/client", json={"data": client.values}))
    where = {"store": "vault", "path": "team/oauth/client", "origins": [fake.url]}
    expect(workspace.api.post("/credentials", json={"name": "client", **where}))

    editor.connect(**custom(fake), url=service.url)

    made = expect(editor.api.get("/credentials/account"))
    assert made["store"] == "vault"
    assert made["path"].startswith("team/oauth/account")
    eventually(lambda: read(made["path"]).get("refresh_token") in client.refresh_tokens)

    client.access_tokens.clear()
    assert agent_for(workspace, service).http.get("/http/api/").status_code == 200
    assert len(client.refreshes) == 1
    eventually(lambda: read(made["path"]).get("refresh_token") in client.refresh_tokens)

    expect(editor.api.delete("/credentials/account/grant"))
    eventually(lambda: not read(made["path"]))
    assert read("team/oauth/client") == client.values
