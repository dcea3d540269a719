"""The named things that a connection can do, as far as they are known without asking its service."""

import json
from dataclasses import dataclass
from typing import Any

from postern.connections.connection import Connection
from postern.connections.mcp import pins
from postern.connections.request import Access


@dataclass(frozen=True)
class Known:
    summary: str
    access: Access
    schema: dict[str, Any]  # Of the arguments together.
    decoded: list[str]  # What else a rule can read, such as the recipients inside an encoded mail.

    @property
    def arguments(self) -> dict[str, Any]:
        """The JSON Schema of each."""
        return dict(self.schema.get("properties", {}))

    @property
    def required(self) -> list[str]:
        return list(self.schema.get("required", []))


def of(connection: Connection) -> dict[str, Known]:
    if connection.kind != "mcp":
        return {
            name: Known(each.summary, each.access, each.input_schema, list(each.format.policy_sees))
            for name, each in connection.operations.items()
        }
    rows = pins.tools_of(connection).filter(offered=True).order_by("name")
    pinned = [(tool, json.loads(tool.pinned_definition)) for tool in rows if tool.state == "pinned"]
    return {
        tool.name: Known(definition.get("description") or "", tool.access, definition["inputSchema"], [])
        for tool, definition in pinned
    }
