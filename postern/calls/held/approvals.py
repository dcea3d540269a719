"""What people decide about calls."""

from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from postern.calls.models import Call, Grant, State
from postern.calls.recording import counting
from postern.calls.recording.record import dump_error
from postern.errors import Conflict, Forbidden, Invalid, ServiceFailed
from postern.runtime import doorbell, events, jobs
from postern.workspaces import changes
from postern.workspaces.models import Membership

GRANT_LIFE = timedelta(hours=1)
MAX_REASON = 2000


def pending(workspace_id: int) -> QuerySet[Call]:
    return Call.objects.filter(workspace_id=workspace_id, state=State.PENDING, expires_at__gt=timezone.now())


def awaits_resume(call: Call) -> bool:
    """Approved now, it would be denied for good, though a pause ends."""
    return call.agent.paused and not call.agent.deleted_at


def approve(
    call: Call,
    *,
    seen_digest: str,
    actor: Membership,
    arguments: dict[str, Any] | None = None,
    for_an_hour: bool = False,
    ring: bool = True,
) -> None:
    """Approves the call as it was shown, or with edited arguments. Without `ring`, call `ring_for` next."""
    if (arguments is not None or for_an_hour) and not call.operation:
        raise Invalid("A raw request has no operation or arguments, so it can only be approved as it is.")
    as_shown = pending(actor.workspace_id).filter(pk=call.pk, digest=seen_digest)
    if not as_shown.exists():
        raise _closed(call)
    _check_agent(call, for_an_hour=for_an_hour)
    edits = {}
    if arguments is not None:
        # A worker checks an edit, because building the request may take a lookup at the service.
        edits = jobs.ask("calls.revise", {"call": call.pk, "arguments": arguments})
    now = timezone.now()
    with transaction.atomic():
        if not as_shown.update(state=State.APPROVED, decided_by=actor.user.email, decided_at=now, **edits):
            raise _closed(call)
        changes.record(actor, "call.approved", call.pk, edited=bool(edits))
        if for_an_hour:
            _grant(call, actor)
    if ring:
        ring_for(call.pk)


def ring_for(call_id: str) -> None:
    """Has a worker send an approved call. If the broker is down the decision stands, and the sweep rings."""
    transaction.on_commit(partial(doorbell.ring, "calls.send_approved", call_id))


@transaction.atomic
def deny(call: Call, *, reason: str, actor: Membership, seen_digest: str | None = None) -> None:
    if len(reason := reason.strip()) > MAX_REASON:
        raise Invalid(f"A reason has at most {MAX_REASON:,} characters.", field="reason")
    why = f"Their reason: {reason}" if reason else "They gave no reason."
    error = Forbidden(
        f"A person denied this call, so nothing was sent. {why}", code="rejected", reason=reason
    )
    now = timezone.now()
    still_open = pending(actor.workspace_id).filter(pk=call.pk)
    if seen_digest is not None:
        still_open = still_open.filter(digest=seen_digest)
    if not still_open.update(
        state=State.REJECTED,
        decided_by=actor.user.email,
        decided_at=now,
        finished_at=now,
        reason=reason,
        error=dump_error(error),
    ):
        raise _closed(call)
    counting.count_closed(call.door, State.REJECTED)
    changes.record(actor, "call.denied", call.pk, reason=reason)
    events.announce("call", call.pk)


@transaction.atomic
def settle(call: Call, *, arrived: bool, actor: Membership) -> None:
    """Records what a person found at the service about a call whose outcome was unknown."""
    error = ServiceFailed("A person checked, and found that this write did not arrive. It may be sent again.")
    unknown = Call.objects.filter(pk=call.pk, workspace_id=actor.workspace_id, state=State.UNKNOWN)
    if not unknown.update(
        state=State.SUCCEEDED if arrived else State.FAILED,
        settled_by=actor.user.email,
        finished_at=timezone.now(),
        joinable=arrived and call.effect == "approval",
        error="" if arrived else dump_error(error),
    ):
        raise Conflict("This call's outcome is already known, so there is nothing to settle.")
    changes.record(actor, "call.settled", call.pk, arrived=arrived)


@transaction.atomic
def revoke_grant(grant: Grant, *, actor: Membership) -> None:
    now = timezone.now()
    if Grant.objects.filter(pk=grant.pk, expires_at__gt=now).update(expires_at=now):
        changes.record(
            actor, "grant.revoked", f"{grant.connection}.{grant.operation}", agent=grant.agent.name
        )


def _check_agent(call: Call, *, for_an_hour: bool) -> None:
    agent = call.agent
    if awaits_resume(call):
        raise Conflict(
            f"The agent '{agent.name}' is paused, so its call still waits. Approve it once an editor has "
            "resumed the agent.",
            code="agent_paused",
        )
    if for_an_hour and (agent.deleted_at or call.version != agent.latest):
        raise Conflict(
            f"Version {call.version} of the agent, which asked, is no longer in force, so it cannot be "
            "allowed for an hour. Nothing was decided. Approve the call by itself.",
            code="version_not_in_force",
        )


def _grant(call: Call, actor: Membership) -> None:
    Grant.objects.create(
        agent_id=call.agent_id,
        version=call.version,
        connection=call.connection,
        operation=call.operation,
        created_by=actor.user.email,
        expires_at=timezone.now() + GRANT_LIFE,
    )
    changes.record(actor, "grant.created", f"{call.connection}.{call.operation}", agent=call.agent.name)


def _closed(call: Call) -> Conflict:
    call.refresh_from_db(fields=["state", "decided_by", "expires_at"])
    if call.decided_by:
        verb = "denied" if call.state == State.REJECTED else "approved"
        return Conflict(f"{call.decided_by} has already {verb} this call.", code="already_decided")
    if call.expires_at and call.expires_at <= timezone.now():
        return Conflict("This call has expired, and was not sent. The agent can ask again.", code="expired")
    if call.state == State.PENDING:
        return Conflict(
            "The digest is not this call's, so nothing was decided. Read the call again.",
            code="digest_mismatch",
        )
    return Conflict(f"This call is not waiting for approval: it is {call.state}.", code="already_decided")
