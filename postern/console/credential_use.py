"""Credentials together with the agents that use them, which the credentials' own package cannot see."""

from django.db import transaction
from django.db.models import Q, QuerySet

from postern.connections import catalog
from postern.connections.credentials import actions, rows
from postern.connections.models import Credential
from postern.errors import Conflict, NotFound
from postern.workspaces.models import Membership


def visible_to(member: Membership) -> QuerySet[Credential]:
    found = Credential.objects.filter(workspace_id=member.workspace_id)
    return found.select_related("store", "created_by").prefetch_related("agents")


def search(member: Membership, text: str) -> QuerySet[Credential]:
    if not (text := text.strip()):
        return visible_to(member)
    connectors = catalog.connectors(member.workspace_id).values()
    services = [each.id for each in connectors if text.casefold() in each.name.casefold()]
    matches = Q(name__icontains=text) | Q(connector__icontains=text) | Q(connector__in=services)
    return visible_to(member).filter(matches)


def named(name: str, member: Membership) -> Credential:
    if credential := visible_to(member).filter(name=name).first():
        return credential
    raise NotFound("This workspace has no credential of that name.")


def agents_of(credential: Credential) -> list[str]:
    return sorted(agent.name for agent in credential.agents.all())


@transaction.atomic
def delete(credential: Credential, *, actor: Membership) -> None:
    # Saving an agent takes the same lock.
    if agents := agents_of(rows.locked(credential.pk)):
        raise Conflict(
            f"These agents use '{credential.name}': {', '.join(agents)}. Remove it from them first. "
            "Nothing was deleted.",
            code="credential_in_use",
            agents=agents,
        )
    channels = actor.workspace.channels.filter(credential=credential.name).order_by("name")
    if names := list(channels.values_list("name", flat=True)):
        raise Conflict(
            f"These notification channels post with '{credential.name}': {', '.join(names)}. "
            "An admin must remove them first. Nothing was deleted.",
            code="credential_in_use",
            channels=names,
        )
    actions.delete(credential, actor=actor)
