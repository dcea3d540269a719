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
    arguments: dict[str, Any]  # The JSON Schema of each argument that a rule can read.


def of(connection: Connection) -> dict[str, Known]:
    if connection.kind != "mcp":
        return {
            name: Known(operation.summary, operation.access, operation.input_schema.get("properties", {}))
            for name, operation in connection.operations.items()
        }
    rows = McpTool.objects.filter(
        server__workspace_id=connection.workspace_id,
        server__url=connection.url,
        server__credential=connection.credential or "",
        offered=True,
    ).order_by("name")
    pinned = [(tool, json.loads(tool.pinned_definition)) for tool in rows if tool.state == "pinned"]
    return {
        tool.name: Known(
            definition.get("description") or "", tool.access, definition["inputSchema"].get("properties", {})
        )
        for tool, definition in pinned
    }
