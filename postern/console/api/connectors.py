from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema

from postern.connections import catalog, own_connectors
from postern.connections.auth import Auth
from postern.connections.models import WorkspaceConnector
from postern.connections.openapi import documents, importing
from postern.connections.openapi.description import Description
from postern.console import connector_use
from postern.console.api.base import ApiRequest, Input, Needs, Page, Paging
from postern.workspaces.models import Role

router = Router(tags=["Connectors"])
editor = Needs(Role.EDITOR)


class ConnectorFile(Input):
    document: str | dict[str, Any] = Field(description="The file's text, JSON or YAML, or the object itself.")


class ImportPreview(ConnectorFile):
    auth: Auth | None = Field(None, description="As in a connector file. The description's, unless given.")


class Import(ImportPreview):
    id: str = Field("", description="From the description's title, unless given.")
    name: str = ""
    url: str = Field("", description="The base address. The description's first, unless given.")
    operations: list[str] | None = Field(None, description="Names from the preview. All, unless given.")
    reads: list[str] = Field([], description="The operations that change nothing. Every other is a write.")
    replace: bool = Field(False, description="Replaces the workspace's connector of this id, if any.")


class OwnOperation(Schema):
    name: str
    method: str
    summary: str
    access: str


class OwnConnector(Schema):
    id: str
    name: str
    summary: str
    url: str
    credential_keys: list[str]
    operations: list[OwnOperation]
    updated_at: datetime


class WholeConnector(OwnConnector):
    yaml: str = Field(description="Its connector file.")
    agents: list[str]
    credentials: list[str]


class DescribedOperation(Schema):
    name: str
    method: str
    path: str
    summary: str
    tags: list[str]
    deprecated: bool
    left_out: str = Field(description="Why it cannot be imported. Empty if it can.")
    notes: list[str]


class ImportOutline(Schema):
    id: str
    name: str
    url: str
    servers: list[str]
    auth: Auth
    operations: list[DescribedOperation] = Field(validation_alias="endpoints")


class Imported(OwnConnector):
    left_out: list[DescribedOperation] = Field(description="Picked, but not in the connector.")
    noted: list[DescribedOperation] = Field(description="In the connector, with `notes`.")


def _described(row: WorkspaceConnector, loaded: catalog.Connector | None = None) -> dict[str, Any]:
    connector = loaded or catalog.get(row.name, row.workspace_id)
    return vars(connector) | {"operations": list(connector.operations.values()), "updated_at": row.updated_at}


@router.get("/connectors", auth=Needs(Role.VIEWER), response=Page[OwnConnector])
def list_connectors(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    """The workspace's own. `agent-templates` lists them together with the catalog."""
    rows = paging.of(own_connectors.of(request.auth.workspace_id))
    loaded = catalog.connectors(request.auth.workspace_id)
    return {"items": [_described(row, loaded.get(row.name)) for row in rows.items], "next": rows.next}


@router.post("/connectors", auth=editor, response={201: OwnConnector})
def create_connector(request: ApiRequest, body: ConnectorFile) -> dict[str, Any]:
    """From a connector file."""
    return _described(connector_use.save(documents.parse(body.document), actor=request.auth))


@router.get("/connectors/{name}", auth=Needs(Role.VIEWER), response=WholeConnector)
def get_connector(request: ApiRequest, name: str) -> dict[str, Any]:
    row = own_connectors.named(name, request.auth)
    return _described(row) | {
        "yaml": own_connectors.as_yaml(row),
        "agents": list(connector_use.agents_of(name, row.workspace_id)),
        "credentials": connector_use.credentials_of(name, row.workspace_id),
    }


@router.put("/connectors/{name}", auth=editor, response=OwnConnector)
def replace_connector(request: ApiRequest, name: str, body: ConnectorFile) -> dict[str, Any]:
    """Agents use the new one at once. 409 if an agent's specification would no longer be valid."""
    row = own_connectors.named(name, request.auth)
    return _described(
        connector_use.save(documents.parse(body.document), replacing=row.name, actor=request.auth)
    )


@router.delete("/connectors/{name}", auth=editor, response={204: None})
def delete_connector(request: ApiRequest, name: str) -> None:
    """409, with their names, while agents or credentials use it."""
    connector_use.delete(name, actor=request.auth)


@router.post("/connector-imports/preview", auth=editor, response=ImportOutline)
def preview_an_import(request: ApiRequest, body: ImportPreview) -> Description:
    """What an OpenAPI 3.0 or 3.1 description offers. Nothing is saved."""
    return Description(documents.parse(body.document), body.auth)


@router.post("/connector-imports", auth=editor, response={201: Imported})
def import_openapi(request: ApiRequest, body: Import) -> dict[str, Any]:
    """Makes a connector of the workspace's own from an OpenAPI 3.0 or 3.1 description."""
    description = Description(documents.parse(body.document), body.auth)
    choices = importing.Choices(body.id, body.name, body.url, body.operations, body.reads)
    file = importing.connector_file(description, choices)
    row = connector_use.save(file, replacing=file["id"] if body.replace else "", actor=request.auth)
    picked = set(body.operations or ())
    asked = [each for each in description.endpoints if not picked or each.name in picked]
    return _described(row) | {
        "left_out": [each for each in asked if each.left_out],
        "noted": [each for each in asked if each.notes],
    }
