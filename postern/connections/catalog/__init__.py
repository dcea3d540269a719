"""The catalog: one YAML file for each connector, and the engine that runs them."""

from collections.abc import Mapping

from postern.connections.catalog import loading
from postern.connections.catalog.connector import Connector
from postern.connections.catalog.format import Field
from postern.connections.catalog.operation import Operation
from postern.errors import Invalid, nearest

__all__ = ["Connector", "Field", "Operation", "connectors", "get"]


def connectors(workspace_id: int | None = None) -> Mapping[str, Connector]:
    return loading.everything()


def get(id: str, workspace_id: int | None = None) -> Connector:
    known = connectors(workspace_id)
    if id not in known:
        raise Invalid(f"There is no connector {id[:80]!r}. {nearest(id, known)}", field="connector")
    return known[id]
