"""Listing an MCP server's tools for an editor, who may not have saved the connection yet."""

from typing import Any

from postern.connections.connection import Connection
from postern.connections.mcp import tools
from postern.connections.models import Credential
from postern.connections.spec import ConnectionSpec
from postern.errors import Invalid, NotFound
from postern.oauth import tokens
from postern.runtime import jobs, loop

LIST = "mcp.list_tools"


def list_tools(workspace_id: int, spec: dict[str, Any]) -> int:
    """Has a worker list the server now, and returns the id of its row. Call it outside any transaction."""
    return int(jobs.ask(LIST, {"workspace_id": workspace_id, "spec": spec}, timeout=25))


@jobs.handler(LIST)
async def _list_tools(args: dict[str, Any]) -> int:
    connection = await loop.blocking(_connection, args["workspace_id"], args["spec"])
    return (await tools.list_now(connection, await tokens.authorization(connection))).server_id


def _connection(workspace_id: int, fields: dict[str, Any]) -> Connection:
    spec = ConnectionSpec.model_validate(fields)
    credential = Credential.objects.filter(workspace_id=workspace_id, name=spec.credential or "").first()
    if spec.credential and not credential:
        raise NotFound(f"This workspace has no credential named '{spec.credential}'.")
    public_values = credential.public_values if credential else {}
    connection = Connection.build(spec, workspace_id=workspace_id, public_values=public_values)
    if connection.kind != "mcp":
        raise Invalid(f"'{connection.name}' is not an MCP server, so it has no tools to list.", field="kind")
    return connection
