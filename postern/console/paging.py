"""Lists, newest first, a page at a time. A cursor is a position, so new rows never shift a later page."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from django.core import signing
from django.db.models import Model, Q, QuerySet

from postern.errors import Invalid

DEFAULT_LIMIT = 50
MOST_READ = 20_000

M = TypeVar("M", bound=Model)


@dataclass
class Rows(Generic[M]):
    items: list[M]
    next: str | None


def paginate(
    rows: QuerySet[M],
    cursor: str | None,
    limit: int = DEFAULT_LIMIT,
    *,
    by: str = "pk",
    among: QuerySet[M] | None = None,
) -> Rows[M]:
    """`by` is a field that grows with time and is never null. The primary key settles ties.

    `among` is what the database reads to find rows that go by primary key. A page then stops after a fixed
    number of those, so it may be short, or empty, and still have a next.
    """
    signer = signing.Signer(salt=f"cursor:{rows.model._meta.label}:{by}")
    rows = rows.order_by(*dict.fromkeys([f"-{by}", "-pk"]))
    if cursor:
        try:
            position, pk = signer.unsign_object(cursor)
        except signing.BadSignature:
            raise Invalid("The cursor is not one that this list gave.", field="cursor") from None
        rows = rows.filter(Q(**{f"{by}__lt": position}) | Q(pk__lt=pk), **{f"{by}__lte": position})
        among = None if among is None else among.filter(pk__lt=pk)
    stop = None if among is None else among.order_by("-pk").values_list("pk", flat=True)[MOST_READ:].first()
    items = list((rows.filter(pk__gte=stop) if stop else rows)[: limit + 1])
    if len(items) <= limit:
        return Rows(items, signer.sign_object([str(stop)] * 2) if stop else None)
    last = items[limit - 1]
    return Rows(items[:limit], signer.sign_object([str(getattr(last, by)), str(last.pk)]))
