"""Finds calls in the record."""

from datetime import datetime
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from postern.agents.models import Agent
from postern.calls.models import Call, Grant, State
from postern.calls.record import first_id_at
from postern.errors import NotFound


def calls(
    workspace_id: int,
    *,
    agent: str | None = None,
    connection: str | None = None,
    state: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[Call]:
    """Without the columns that can be large."""
    found = Call.objects.filter(workspace_id=workspace_id).select_related("agent").defer("result", "held")
    if agent:
        ids = Agent.objects.filter(workspace_id=workspace_id, name=agent).values_list("pk", flat=True)
        found = found.filter(agent_id__in=list(ids))
    if connection:
        found = found.filter(connection=connection)
    if state:
        found = found.filter(state=state)
    if since:
        found = found.filter(pk__gte=first_id_at(_aware(since)))
    if until:
        found = found.filter(pk__lt=first_id_at(_aware(until)))
    return found


def held_calls(workspace_id: int, **conditions: Any) -> QuerySet[Call]:
    """Those that needed approval. One whose time has run out is not pending, even before the sweep."""
    found = calls(workspace_id, **conditions)
    if conditions.get("state") == State.PENDING:
        return found.filter(expires_at__gt=timezone.now())
    return found.filter(effect="approval")


def call(workspace_id: int, call_id: str) -> Call:
    if found := Call.objects.filter(workspace_id=workspace_id, pk=call_id).select_related("agent").first():
        return found
    raise NotFound("This workspace has no call with that id.")


def grants(workspace_id: int) -> QuerySet[Grant]:
    """Those in force."""
    current = Grant.objects.filter(agent__workspace_id=workspace_id, expires_at__gt=timezone.now())
    return current.filter(version=F("agent__latest"), agent__deleted_at=None).select_related("agent")


def grant(workspace_id: int, grant_id: int) -> Grant:
    if found := grants(workspace_id).filter(pk=grant_id).first():
        return found
    raise NotFound("This workspace has no such grant in force.")


def _aware(moment: datetime) -> datetime:
    return moment if timezone.is_aware(moment) else timezone.make_aware(moment)
