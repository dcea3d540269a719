"""Lists of calls, newest first. However long the record, a page reads a bounded part of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django import db
from django.db.models import Case, F, Q, QuerySet, When
from django.db.models.lookups import In
from django.utils import timezone

from postern.agents.models import Agent
from postern.calls.models import Call, State
from postern.calls.recording.record import first_id_at

MOST_READ = 10_000  # For one page, where no one index serves every condition.
BATCH = 500


def newest(column: str, value: Any, **more: Any) -> QuerySet[Call]:
    """The calls with that value, newest first, in an order that only the column's own index has.

    Given a plain equality, PostgreSQL may walk the whole record by id, in the hope of meeting them soon.
    """
    if db.connection.vendor != "postgresql":
        having = Q(**{column: value})
    elif column == "connection":  # Before version 17, a list keeps the order only of an index's first column.
        having = Q(connection__range=(value, value))
    else:  # The second value is nobody's.
        having = Q(In(F(column), [value, "" if column == "state" else 0]))
    return Call.objects.filter(having, **more).order_by(f"-{column}", "-pk")


def listed(calls: QuerySet[Call]) -> QuerySet[Call]:
    """Without the columns that can be large."""
    return calls.select_related("agent").defer("result", "held")


class Page(NamedTuple):
    calls: list[Call]
    last: str | None  # The id to go on from, unless that was all.


@dataclass
class Search:
    workspace_id: int
    agent: str | None = None
    connection: str | None = None
    state: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    held: bool = False  # Only those that needed approval, and none as pending whose time has run out.

    def page(self, limit: int, after: str | None = None) -> Page:
        """Where conditions rarely match together, it may be short, or empty, and not be the last."""
        wanted, oldest = self._wanted(), _id_at(self.since)
        end = min(filter(None, [after, _id_at(self.until)]), default=None)
        indexes = [
            [self._index(column, value).filter(Q(pk__lt=end) if end else Q()) for value in values]
            for column, values in (wanted or {"workspace_id": [self.workspace_id]}).items()
        ]
        # The index that gets furthest back is read, and the other conditions are tried on its calls.
        reaches = [_reach(parts) for parts in indexes] if len(indexes) > 1 else [""]
        stop = max(min(reaches), oldest)
        # Calls past the stop are let through, so that the limit ends the reading. No index can serve a CASE.
        passes = Case(When(self._matches(wanted) | Q(pk__lt=stop), then=True), default=False)
        parts = indexes[reaches.index(min(reaches))]
        read = (call for part in parts for call in listed(part).filter(passes)[: limit + 1])
        calls = sorted((call for call in read if call.pk >= stop), key=lambda call: call.pk, reverse=True)
        if len(calls) > limit:
            return Page(calls[:limit], calls[limit - 1].pk)
        return Page(calls, stop if stop > oldest else None)

    def full_page(self, limit: int, after: str | None = None) -> Page:
        """Reads on, however far, so that only the last page is short."""
        calls, last = self.page(limit + 1, after)  # One more tells whether this page is the last.
        while last and len(calls) <= limit:
            more, last = self.page(limit + 1 - len(calls), last)
            calls += more
        return Page(calls[:limit], calls[limit - 1].pk) if len(calls) > limit else Page(calls, None)

    def pages(self) -> Iterator[list[Call]]:
        """All of them. No query stays open while a page is in use."""
        page = self.page(BATCH)
        yield page.calls
        while page.last:
            page = self.page(BATCH, page.last)
            yield page.calls

    def _wanted(self) -> dict[str, list[Any]]:
        effect = "approval" if self.held and self.state != State.PENDING else None
        values = {"connection": self.connection, "state": self.state, "effect": effect}
        wanted: dict[str, list[Any]] = {column: [value] for column, value in values.items() if value}
        if self.agent:  # Deleted agents may have had the name too.
            named = Agent.objects.filter(workspace_id=self.workspace_id, name=self.agent)
            wanted["agent_id"] = list(named.values_list("pk", flat=True))
        return wanted

    def _index(self, column: str, value: Any) -> QuerySet[Call]:
        if column == "effect":
            return newest("workspace_id", self.workspace_id, effect=value)
        if column in ("connection", "state"):
            return newest(column, value, workspace_id=self.workspace_id)
        return newest(column, value)

    def _matches(self, wanted: dict[str, list[Any]]) -> Q:
        matches = Q(workspace_id=self.workspace_id, **{f"{column}__in": wanted[column] for column in wanted})
        if self.held and self.state == State.PENDING:
            matches &= Q(expires_at__gt=timezone.now())
        return matches


def _reach(parts: list[QuerySet[Call]]) -> str:
    """The id at which reading these would stop. It is empty if they can be read to their end."""
    ids = (part.values_list("pk", flat=True)[MOST_READ : MOST_READ + 1] for part in parts)
    return max((id for found in ids for id in found), default="")


def _id_at(moment: datetime | None) -> str:
    if moment is None:
        return ""
    return first_id_at(moment if timezone.is_aware(moment) else timezone.make_aware(moment))
