from collections import defaultdict
from typing import Any

import orjson
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from postern import jsontext
from postern.calls import mcp_jobs
from postern.connections.mcp import pins
from postern.connections.models import McpServer, McpTool, Ruling
from postern.console import mcp_servers
from postern.console.access import go, page
from postern.console.paging import paginate
from postern.errors import Conflict, Invalid, PosternError
from postern.workspaces.models import Membership, Role

_FIELD = "mcp_tool."


def _row(tool: McpTool) -> dict[str, Any]:
    proposed = tool.claims_read and not tool.ruling and not tool.catalog_read
    # A tool that waits is accepted only by a deliberate choice.
    chosen = {"pinned": "read" if proposed else tool.access, "off": "off"}.get(tool.state, "")
    return {
        "tool": tool,
        "field": f"{_FIELD}{tool.pk}.{tool.digest}",
        "chosen": chosen,
        "proposed": proposed,
        "description": orjson.loads(tool.definition).get("description", ""),
        "definition": mcp_servers.readable(tool.definition),
        "diff": mcp_servers.diff(tool),
    }


def _shown(actor: Membership, server_id: int) -> dict[str, Any]:
    summary = mcp_servers.one(actor.workspace_id, server_id)
    return {"summary": summary, "rows": [_row(tool) for tool in mcp_servers.tools(summary.server)]}


@transaction.atomic
def save_rulings(request: HttpRequest, actor: Membership) -> None:
    """Saves the choices of every list of tools in the posted form."""
    chosen = {}
    for field, ruling in request.POST.dict().items():
        tool_id, _, digest = field.removeprefix(_FIELD).partition(".")
        if field.startswith(_FIELD) and ruling:
            if not tool_id.isdecimal() or len(tool_id) > 18 or ruling not in Ruling.values:
                raise Invalid("A tool can be a read, a write or off. Nothing was saved.")
            chosen[int(tool_id)] = pins.Verdict(digest, Ruling(ruling))
    tools = McpTool.objects.filter(server__workspace_id=actor.workspace_id, pk__in=chosen)
    verdicts: defaultdict[McpServer, dict[str, pins.Verdict]] = defaultdict(dict)
    for tool in tools.select_related("server").order_by("server_id"):
        verdicts[tool.server][tool.name] = chosen.pop(tool.pk)
    if chosen:
        raise Conflict("The server no longer has one of these tools. Nothing was saved. Look at them again.")
    for server, of_server in verdicts.items():
        pins.review(server, of_server, actor=actor)


@page(get=Role.VIEWER)
def index(request: HttpRequest, actor: Membership) -> HttpResponse:
    rows = paginate(mcp_servers.servers(actor.workspace_id), request.GET.get("cursor"))
    summaries = mcp_servers.summaries(actor.workspace_id, rows.items)
    return render(request, "mcp_tools/list.html", {"rows": rows, "summaries": summaries})


@page(get=Role.VIEWER, post=Role.EDITOR)
def detail(request: HttpRequest, actor: Membership, server_id: int) -> HttpResponse:
    refusal = None
    if request.method == "POST":
        mcp_servers.one(actor.workspace_id, server_id)
        try:
            save_rulings(request, actor)
        except Conflict as error:
            refusal = error.message
        else:
            messages.success(request, "Saved. Agents get these tools as you chose.")
            return go(request, "mcp_server", actor.workspace.slug, server_id)
    context = {**_shown(actor, server_id), "refusal": refusal}
    return render(request, "mcp_tools/server.html", context, status=409 if refusal else 200)


@page(post=Role.EDITOR)
def refresh(request: HttpRequest, actor: Membership, server_id: int) -> HttpResponse:
    server = mcp_servers.one(actor.workspace_id, server_id).server
    try:
        mcp_jobs.list_tools(actor.workspace_id, server.spec)
        messages.success(request, "The list is up to date.")
    except PosternError as error:
        messages.error(request, error.message)
    return go(request, "mcp_server", actor.workspace.slug, server_id)


@page(post=Role.EDITOR)
def preview(request: HttpRequest, actor: Membership) -> HttpResponse:
    """A fragment with the tools of the posted `connection`, for a form that ends in `save_rulings`."""
    try:
        connection = jsontext.parse(request.POST.get("connection", "").encode(), "The connection")
        context = _shown(actor, mcp_jobs.list_tools(actor.workspace_id, connection))
    except PosternError as error:
        context = {"refusal": error.message}
    return render(request, "mcp_tools/preview.html", context)


urlpatterns = [
    path("mcp-servers", index, name="mcp_servers"),
    path("mcp-servers/preview", preview, name="mcp_preview"),
    path("mcp-servers/<int:server_id>", detail, name="mcp_server"),
    path("mcp-servers/<int:server_id>/refresh", refresh, name="refresh_mcp_server"),
]
