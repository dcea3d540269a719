"""The log of who changed what."""

from typing import Any

from django.db.models import Q, QuerySet

from postern.workspaces.models import Change, Membership


def record(actor: Membership, action: str, subject: str, **detail: Any) -> None:
    """Call it inside the transaction that makes the change. `detail` must hold no secret."""
    Change.objects.create(
        workspace_id=actor.workspace_id, actor=actor.user.email, action=action, subject=subject, detail=detail
    )


def search(reader: Membership, text: str) -> QuerySet[Change]:
    """The changes that hold every word of `text`."""
    found = Change.objects.filter(workspace=reader.workspace_id)
    for word in text[:200].split():
        found = found.filter(
            Q(actor__icontains=word) | Q(action__icontains=word) | Q(subject__icontains=word)
        )
    return found
