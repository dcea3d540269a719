"""What is known of whether a credential works."""

import asyncio

from django.utils import timezone

from postern.connections.models import Credential, Health
from postern.runtime import loop

__all__ = ["Health", "record", "report"]


def record(credential_id: int, state: str, message: str = "", *, revision: int | None = None) -> None:
    """With `revision`, a finding about values that were replaced meanwhile is dropped."""
    found = Credential.objects.filter(pk=credential_id)
    (found if revision is None else found.filter(revision=revision)).update(
        health=Health(state), health_message=message.replace("\0", "")[:500], checked_at=timezone.now()
    )


def report(credential_id: int, state: str, message: str = "") -> None:
    """Like `record`, but on the worker's loop it does not wait."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        record(credential_id, state, message)
    else:
        loop.spawn(loop.blocking(record, credential_id, state, message))
