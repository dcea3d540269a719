"""The named things that a connection can do, as far as they are known without asking its service."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from postern.connections.connection import Connection
from postern.connections.mcp import pins
from postern.connections.request import Access


@dataclass(frozen=True)
class Known:
    summary: str
    access: Access
    arguments: dict[str, Any]  # The JSON Schema of each argument.
    required: list[str]
    decoded: list[str]  # What else a rule can read, such as the recipients inside an encoded mail.

    @classmethod
    def taking(
        cls, schema: dict[str, Any], summary: str, access: Access, decoded: Iterable[str] = ()
    ) -> Self:
        return cls(summary, access, schema.get("properties", {}), schema.get("required", []), list(decoded))


def of(connection: Connection) -> dict[str, Known]:
    if connection.kind != "mcp":
        return {
            name: Known.taking(each.input_schema, each.summary, each.access, each.format.policy_sees)
            for name, each in connection.operations.items()
        }
    rows = pins.tools_of(connection).filter(offered=True).order_by("name")
    pinned = [(tool, json.loads(tool.pinned_definition)) for tool in rows if tool.state == "pinned"]
    return {
        tool.name: Known.taking(definition["inputSchema"], definition.get("description") or "", tool.access)
        for tool, definition in pinned
    }
