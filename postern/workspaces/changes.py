"""The log of who changed what."""

from typing import Any

from postern.workspaces.models import Change, Membership


def record(actor: Membership, action: str, subject: str, **detail: Any) -> None:
    """Call it inside the transaction that makes the change. `detail` must hold no secret."""
    Change.objects.create(
        workspace_id=actor.workspace_id, actor=actor.user.email, action=action, subject=subject, detail=detail
    )
