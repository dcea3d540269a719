"""Finds calls in the record."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import F, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from postern.agents.models import Agent
from postern.calls.models import Call, Grant, State
from postern.calls.recording.record import first_id_at
from postern.errors import NotFound

PAGE = 500
SAMPLE = 2000


class Search(NamedTuple):
    found: QuerySet[Call]
    among: QuerySet[Call] | None  # What is read to find them, where no one index serves every condition.


def calls(workspace_id: int, **conditions: Any) -> QuerySet[Call]:
    return search(workspace_id, **conditions).found


def search(
    workspace_id: int,
    *,
    agent: str | None = None,
    connection: str | None = None,
    state: str | None = None,
    effect: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Search:
    """Without the columns that can be large."""
    wanted: dict[str, list[Any]] = {
        column: [value]
        for column, value in (("connection", connection), ("state", state), ("effect", effect))
        if value
    }
    if agent:
        named = Agent.objects.filter(workspace_id=workspace_id, name=agent)
        wanted["agent_id"] = list(named.values_list("pk", flat=True))
    found = Call.objects.filter(workspace_id=workspace_id).select_related("agent").defer("result", "held")
    if since:
        found = found.filter(pk__gte=first_id_at(_aware(since)))
    if until:
        found = found.filter(pk__lt=first_id_at(_aware(until)))
    return _narrowed(found, wanted)


def _narrowed(found: QuerySet[Call], wanted: dict[str, list[Any]]) -> Search:
    """SQLite knows nothing of how rare a value is, so only the rarest is left where an index can serve it."""

    def having(among: QuerySet[Call], column: str, values: list[Any]) -> QuerySet[Call]:
        # A partial index is matched by equality alone.
        return among.filter(**{column: values[0]} if len(values) == 1 else {f"{column}__in": values})

    def reach(column: str) -> str:
        """How far back a fixed number of its calls go."""
        ids = having(found, column, wanted[column]).order_by("-pk").values_list("pk", flat=True)
        return "".join(ids[SAMPLE : SAMPLE + 1])

    columns = sorted(wanted, key=reach) if len(wanted) > 1 else list(wanted)
    for column in columns[:1]:
        found = having(found, column, wanted[column])
    among = found if columns[1:] else None
    for column in columns[1:]:
        unindexed = found.alias(**{f"any_{column}": Coalesce(column, column)})
        found = having(unindexed, f"any_{column}", wanted[column])
    return Search(found, among)


def held_calls(workspace_id: int, **conditions: Any) -> QuerySet[Call]:
    """Those that needed approval. One whose time has run out is not pending, even before the sweep."""
    if conditions.get("state") == State.PENDING:
        # Not as a range of `expires_at`, whose index would need every waiting call sorted.
        unindexed = calls(workspace_id, **conditions).alias(ends=Coalesce("expires_at", "expires_at"))
        return unindexed.filter(ends__gt=timezone.now())
    return calls(workspace_id, effect="approval", **conditions)


def call(workspace_id: int, call_id: str) -> Call:
    if found := Call.objects.filter(workspace_id=workspace_id, pk=call_id).select_related("agent").first():
        return found
    raise NotFound("This workspace has no call with that id.")


def state_of(workspace_id: int, call_id: str) -> str:
    """Without reading what the call holds."""
    states = Call.objects.filter(workspace_id=workspace_id, pk=call_id).values_list("state", flat=True)
    return states.first() or "missing"


def pages(found: QuerySet[Call]) -> Iterator[list[Call]]:
    """All of them, newest first. No query stays open while a page is in use."""
    newest = rest = found.order_by("-pk")
    while page := list(rest[:PAGE]):
        yield page
        rest = newest.filter(pk__lt=page[-1].pk)


def unsettled(workspace_id: int) -> QuerySet[Call]:
    return calls(workspace_id, state=State.UNKNOWN)


def before(call: Call) -> list[Call]:
    """What its agent did just before."""
    earlier = Call.objects.filter(agent_id=call.agent_id, pk__lt=call.pk).select_related("agent")
    return list(earlier.defer("result", "held").order_by("-pk")[:5])


def twins(calls: list[Call]) -> dict[str, Call]:
    """By each one's id, the newest other call for the same request that was sent, or may have been.

    Only calls that needed approval are indexed by request. Others are sought among the agent's latest.
    """
    sent = (State.APPROVED, State.SENDING, State.SUCCEEDED, State.UNKNOWN)
    newest = Call.objects.order_by("-pk").values("pk")
    # The state is hidden from its index, which SQLite would otherwise walk.
    same = newest.alias(any_state=Coalesce("state", "state")).exclude(pk=OuterRef("pk"))
    same = same.filter(fingerprint=OuterRef("fingerprint"), any_state__in=sent)
    agents_own = newest.filter(agent_id=OuterRef(OuterRef("agent_id")))
    since = Coalesce(Subquery(agents_own[PAGE : PAGE + 1]), Value(""))
    found = Call.objects.filter(pk__in=[call.pk for call in calls if call.fingerprint]).values_list(
        "pk",
        Subquery(same.filter(effect="approval")[:1]),
        Subquery(same.filter(agent_id=OuterRef("agent_id"), pk__gt=since)[:1]),
    )
    ids = {pk: max(held or "", latest or "") for pk, held, latest in found if held or latest}
    others = Call.objects.defer("result", "held").in_bulk(ids.values())
    return {pk: others[other] for pk, other in ids.items() if other in others}


def next_hop(call: Call) -> str | None:
    """The id of the call that followed this one's redirect."""
    if not (call.finished_at and call.status and 300 <= call.status < 400):
        return None
    later = Call.objects.filter(agent_id=call.agent_id, pk__gte=first_id_at(call.finished_at))
    details = later.order_by("pk").values_list("pk", "detail")[:PAGE]
    return next((pk for pk, detail in details if f'"redirected_from":"{call.pk}"' in detail), None)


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
