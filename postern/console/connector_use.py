"""A workspace's own connectors together with the agents and credentials that use them."""

from typing import Any

from django.db import transaction

from postern.agents import drafts, finding
from postern.connections import own_connectors
from postern.connections.models import Credential, WorkspaceConnector
from postern.errors import Conflict, Invalid
from postern.workspaces.models import Membership


def agents_of(id: str, workspace_id: int) -> dict[str, Any]:
    """The specification in force of each agent that names the connector."""
    return {
        name: spec
        for name, spec in finding.specs(workspace_id).items()
        if any(entry.get("connector") == id for entry in spec.get("tools", ()))
    }


def credentials_of(id: str, workspace_id: int) -> list[str]:
    found = Credential.objects.filter(workspace_id=workspace_id, connector=id)
    return list(found.order_by("name").values_list("name", flat=True))


def save(definition: Any, *, replacing: str = "", actor: Membership) -> WorkspaceConnector:
    """If there is nothing to replace, it is made."""
    connector, stored = own_connectors.checked(definition)
    if not own_connectors.of(actor.workspace_id).filter(name=replacing).exists():
        return own_connectors.create(connector, stored, actor=actor)
    if connector.id != replacing:
        raise Invalid(f"The file's id is '{connector.id}', not '{replacing[:40]}'. Nothing was changed.")
    with transaction.atomic():
        row = own_connectors.replace(connector, stored, actor=actor)
        # A rule that forbids an operation by name must not lapse because the name has gone.
        for name, spec in agents_of(row.name, actor.workspace_id).items():
            try:
                drafts.prepare(spec, actor.workspace_id)
            except Invalid as error:
                raise Conflict(
                    f"The agent '{name}' would not fit the new connector, so nothing was changed. "
                    f"{error.message}",
                    code="connector_in_use",
                    agents=[name],
                ) from None
        return row


@transaction.atomic
def delete(id: str, *, actor: Membership) -> None:
    row = own_connectors.named(id, actor, lock=True)
    users = {
        "agents": list(agents_of(id, actor.workspace_id)),
        "credentials": credentials_of(id, actor.workspace_id),
    }
    if named := " and ".join(f"the {kind} {', '.join(names)}" for kind, names in users.items() if names):
        raise Conflict(f"'{id}' is used by {named}. Nothing was deleted.", code="connector_in_use", **users)
    own_connectors.delete(row, actor=actor)
