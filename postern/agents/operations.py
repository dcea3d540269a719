"""The named things that a connection can do, as far as they are known without asking its service."""

import json
from dataclasses import dataclass
from typing import Any

from postern.connections.connection import Connection
from postern.connections.models import McpTool
from postern.connections.request import Access


@dataclass(frozen=True)
class Known:
    summary: str
    access: Access
    arguments: dict[str, Any]  # The JSON Schema of each argument.
    required: list[str]
    decoded: list[str]  # What else a rule can read, such as the recipients inside an encoded mail.


def of(connection: Connection) -> dict[str, Known]:
    if connection.kind != "mcp":
        return {
            name: _known(each.summary, each.access, each.input_schema, list(each.format.policy_sees))
            for name, each in connection.operations.items()
        }
    rows = McpTool.objects.filter(
        server__workspace_id=connection.workspace_id,
        server__url=connection.url,
        server__credential=connection.credential or "",
        offered=True,
    ).order_by("name")
    pinned = [(tool, json.loads(tool.pinned_definition)) for tool in rows if tool.state == "pinned"]
    return {
        tool.name: _known(definition.get("description") or "", tool.access, definition["inputSchema"], [])
        for tool, definition in pinned
    }


def _known(summary: str, access: Access, schema: dict[str, Any], decoded: list[str]) -> Known:
    return Known(summary, access, schema.get("properties", {}), schema.get("required", []), decoded)
