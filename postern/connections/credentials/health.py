"""What is known of whether a credential works."""

from django.db.models import QuerySet
from django.utils import timezone

from postern.connections.models import Credential, Health

__all__ = ["Health", "record", "report"]


def report(credential_id: int, state: str, message: str = "") -> None:
    _set(Credential.objects.filter(pk=credential_id), state, message)


def record(credential: Credential, state: str, message: str) -> None:
    """A test's finding, unless a person has pasted new values since the test began."""
    _set(Credential.objects.filter(pk=credential.pk, replaced_at=credential.replaced_at), state, message)


def _set(row: QuerySet[Credential], state: str, message: str) -> None:
    row.update(
        health=Health(state), health_message=message.replace("\0", "")[:500], checked_at=timezone.now()
    )
