"""Schemathesis on every endpoint, against a Postern that can dial nothing but one fake."""

import os
import re
from contextlib import suppress
from pathlib import Path

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from tests.rig import Installation, Service
from tests.rig.agents import post, slack_agent, slack_spec
from tests.rig.clients import expect

EXAMPLES = int(os.environ.get("POSTERN_TEST_FUZZ_EXAMPLES", "8"))
SEED = int(os.environ.get("POSTERN_TEST_FUZZ_SEED", "1"))
DOCUMENT = {
    "openapi": "3.1.0",
    "info": {"title": "Shop"},
    "servers": [{"url": "https://shop.example"}],
    "paths": {"/orders": {"get": {"operationId": "listOrders"}}},
}
STUB = Path(__file__).with_name("stub_dialer")


@pytest.fixture(scope="module")
def fake():
    with Service() as fake:
        yield fake


@pytest.fixture(scope="module")
def confined(tmp_path_factory, fake):
    folder = tmp_path_factory.mktemp("confined")
    installation = Installation(folder, production=True, workers=1)  # PostgreSQL refuses more than SQLite.
    kept = {name: value for name, value in installation.env.items() if name.startswith("POSTERN_")}
    # Nothing else is inherited, so a store's library finds no login or keyring of this machine.
    installation.env = kept | {
        "HOME": str(folder),
        "PYTHONPATH": os.pathsep.join([str(STUB), os.environ.get("PYTHONPATH", "")]),
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        "STUB_DIALER_PORTS": f"{fake.port} {installation.port} {installation.gateway_ports[0]}",
    }
    with installation:
        workspace = installation.new_workspace()
        with Service() as other:  # Nothing is generated until the stub is seen to hold.
            assert post(slack_agent(workspace, other, "write")).status_code == 502
            store = {"name": "vault", "kind": "vault", "prefix": "team", "login": {"token": "a-token"}}
            answer = workspace.api.post("/stores", json=store | {"settings": {"url": other.url}})
            assert answer.status_code in (502, 503), answer.text
            assert other.requests == []
        assert post(slack_agent(installation.new_workspace(), fake, "write")).status_code == 200
        yield installation


def real_values(installation, fake):
    """Generated names nearly always miss, so some are swapped for those of things that exist."""
    workspace = installation.new_workspace()
    agent = slack_agent(workspace, fake)
    post(agent)
    call = workspace.pending()
    in_paths = {"workspaces": workspace.slug, "agents": agent.name, "keys": agent.key_id, "versions": 1}
    in_paths |= {"credentials": "slack-bot", "calls": call["id"], "approvals": call["id"]}
    in_bodies = {"name": "fresh", "connector": "slack", "credential": "slack-bot", "connection": "slack"}
    in_bodies |= {"spec": slack_spec(fake), "digest": call["digest"], "url": fake.url, "role": "viewer"}
    in_bodies |= {"email": "editor@example.com", "values": {"token": "not-a-secret"}, "document": DOCUMENT}
    expect(workspace.api.post("/connector-imports", json={"document": DOCUMENT, "id": "shop"}))
    return workspace.token, in_paths | {"connectors": "shop"}, in_bodies


def answers_to(operation, mode, token, in_paths, in_bodies):
    places = re.findall(r"([\w-]+)/\{(\w+)\}", operation.path)
    real = {name: in_paths.get(collection, 1) for collection, name in places}
    # Any text fits a path, so Schemathesis would search in vain for a wrong one.
    fixed = {"path_parameters": real} if mode is GenerationMode.NEGATIVE else {}
    found = []

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode, **fixed), st.randoms(use_true_random=True))
    def send(case, random):
        for name, value in real.items():
            if name == "slug" or random.random() < 0.8:
                case.path_parameters = {**case.path_parameters, name: value}
        if isinstance(case.body, dict):
            case.body |= {
                key: in_bodies[key] for key in in_bodies if key in case.body and random.random() < 0.7
            }
        reply = case.call(headers={"Authorization": f"Bearer {token}"}, allow_redirects=False, timeout=60)
        request = f"{case.method} {case.formatted_path} {case.query} {case.body!r:.500}"
        found.append((reply.status_code, request))

    with suppress(Unsatisfiable):  # Some queries, too, take any text.
        send()
    assert found or fixed, operation.label
    return found


@pytest.mark.timeout(900)
def test_no_generated_request_causes_a_server_error(confined, fake):
    schema = schemathesis.openapi.from_dict(confined.api.get("/openapi.json").json())
    schema.config.update(base_url=confined.url)
    schema.config.generation.update(with_security_parameters=False)
    operations = [result.ok() for result in schema.get_all_operations()]
    values, answers = real_values(confined, fake), []

    for operation in sorted(operations, key=lambda operation: operation.method.upper() == "DELETE"):
        if operation.method.upper() != "GET" and re.search(r"/(people|tokens)/\{", operation.path):
            values = real_values(confined, fake)  # The one before may have ended its own token.
        for mode in GenerationMode if operation.body or operation.query else [GenerationMode.POSITIVE]:
            answers += answers_to(operation, mode, *values)

    statuses = [status for status, _ in answers]
    assert [request for status, request in answers if status == 500] == []
    assert "Traceback" not in confined.logs()
    assert sum(status < 300 for status in statuses) > len(operations) > statuses.count(401) * 2
