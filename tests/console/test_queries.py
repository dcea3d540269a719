"""No page or API list makes more queries for more rows. A new route is covered at once."""

import json
import re
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from postern.agents import actions
from postern.agents.models import Agent
from postern.calls.models import Call, Grant
from postern.calls.notices.models import Channel
from postern.calls.recording.record import first_id_at
from postern.connections import catalog
from postern.connections.models import Credential, McpServer, Store
from postern.console import connector_use
from postern.oauth import models as oauth
from postern.workspaces import api_tokens, people, setup
from postern.workspaces.models import Membership, Role, User
from tests.console.routes import PARAMETER, workspace_routes

URL = "http://127.0.0.1:9"
SAY = {"summary": "Say.", "access": "write", "request": {"method": "POST", "path": "/say"}}
CONNECTOR = {"name": "Own", "category": "Own", "summary": "Own.", "url": URL, "operations": {"say": SAY}}
CONNECTOR |= {"fields": {"token": {"label": "Token"}}, "auth": {"type": "bearer"}}
# They list nothing, and mean something only in the middle of a sign-in.
PASSED_OVER = re.compile(r"/connect$|/sign-ins/")


def add_people(admin, name):
    user = User.objects.create(email=f"{name}@example.com")
    added = Membership.objects.create(workspace=admin.workspace, user=user, role=Role.ADMIN)
    api_tokens.create(name, Role.VIEWER, actor=added)
    people.invite(f"guest-{name}@example.com", Role.VIEWER, actor=added)
    setup.create_workspace(name, operator=admin.user)
    return added


def add_services(actor, name):
    own = {"workspace": actor.workspace, "name": name}
    connector_use.save({"id": name, **CONNECTOR}, actor=actor)
    store = Store.objects.create(**own, kind="vault", settings={"url": URL})
    kept = {"store": store, "path": name, "location": name, "health": "failing", "created_by": actor.user}
    credential = Credential.objects.create(**own, **kept, connector=name, origins=[URL], keys=["token"])
    provider = {"id": "google"}
    oauth.Grant.objects.create(credential=credential, provider=provider, signed_in_at=timezone.now())
    Channel.objects.create(**own, kind="slack", credential=name)
    McpServer.objects.create(workspace=actor.workspace, url=f"{URL}/{name}", listed_at=timezone.now())
    for server in McpServer.objects.all():
        definition = json.dumps({"name": name, "inputSchema": {"type": "object"}})
        server.tools.create(name=name, definition=definition, digest=name)


def add_agent(actor, name):
    """Every agent also gets a version that uses every credential.

    An MCP server or a workspace's own connector costs an agent's page a query or so. An agent has at most
    16 connections, so here it keeps to one of each.
    """
    tools = [
        {"name": "one", "connector": "one", "credential": "one", "access": "read"},
        {"name": "server", "kind": "mcp", "url": f"{URL}/one", "access": "read"},
    ]
    for each in Credential.objects.values_list("name", flat=True):
        tools.append(
            {"name": f"{each}-api", "kind": "http", "url": URL, "credential": each, "access": "write"}
        )
    actions.create(name, {}, actor=actor)
    for agent in Agent.objects.all():
        actions.save_version(agent, {"tools": tools}, actor=actor)
        agent.refresh_from_db()
        add_calls(agent, actions.issue_key(agent, actor=actor)[0], name)


def add_calls(agent, key, name):
    what = {"agent": agent, "version": agent.latest, "connection": "one", "operation": "say"}
    what["expires_at"] = timezone.now() + timedelta(hours=1)
    Grant.objects.create(**what)
    what |= {"workspace": agent.workspace, "key_id": key.pk, "joinable": False, "fingerprint": name}
    what |= {"door": "console", "method": "POST", "url": f"{URL}/say", "arguments": "{}", "rules": "[]"}
    for state in "succeeded", "unknown", "denied", "pending":
        now, effect = timezone.now(), "deny" if state == "denied" else "approval"
        id = first_id_at(now) + uuid4().hex[:12]
        Call.objects.create(id=id, state=state, effect=effect, created_at=now, **what)


def address(route, admin):
    """Of the thing that has the most rows of its own."""
    state = "denied" if "allowing" in route.pattern else "pending"
    values = {
        "slug": admin.workspace.slug,
        "name": "one",
        "number": 2,
        "call_id": Call.objects.filter(agent__name="one", state=state).latest("pk").pk,
        "server_id": McpServer.objects.earliest("pk").pk,
        "member_id": admin.pk,
        "kind": "vault" if "/stores" in route.pattern else "webhook",
    }
    return "/" + PARAMETER.sub(lambda match: str(values[match[2]]), route.pattern)


@pytest.mark.django_db
def test_no_page_or_list_makes_more_queries_for_more_rows(client):
    admin = setup.create_workspace("Acme", operator=User.objects.create(email="admin@example.com"))
    client.force_login(admin.user)
    token = api_tokens.create("walk", Role.ADMIN, actor=admin)[1]
    client.defaults |= {"HTTP_HOST": "localhost", "HTTP_AUTHORIZATION": f"Bearer {token}"}
    routes = [route for route in workspace_routes() if route.method == "GET"]
    routes = [route for route in routes if not PASSED_OVER.search(route.pattern)]

    def queries(route):
        path = address(route, admin)
        chosen = {"call": Call.objects.values_list("pk", flat=True)} if path.endswith("/several") else {}
        with CaptureQueriesContext(connection) as made:
            response = client.get(path, chosen)
            response.getvalue()  # An export is made as it is read.
        assert response.status_code == 200, str(route)
        # A token's use is written down only now and then.
        return sum(not query["sql"].startswith('UPDATE "workspaces_apitoken"') for query in made)

    def queries_after_adding(*names):
        for name in names:
            actor = add_people(admin, name)
            add_services(actor, name)
            add_agent(actor, name)
        catalog.connectors(admin.workspace_id)  # Each is read once, and then remembered.
        return {str(route): queries(route) for route in routes}

    few, more = queries_after_adding("one"), queries_after_adding("two", "three")

    assert len(routes) > 80
    assert {route: (few[route], more[route]) for route in few if few[route] != more[route]} == {}
