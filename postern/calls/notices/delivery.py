"""Sends each channel its news. Items are marked as told first, and unmarked only after a sure failure."""

import logging
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from celery import shared_task
from django.db import transaction
from django.db.models import Value
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone

from postern.calls.notices import mail, news, slack, webhook
from postern.calls.notices.models import Channel, Kind, Outcome, Told
from postern.calls.notices.notice import Item, Notice, one_line
from postern.errors import NotFound, OutcomeUnknown, PosternError
from postern.runtime import doorbell, jobs, loop, sweeps

GATHER = timedelta(seconds=3)  # For the rest of a burst.
QUIET = timedelta(seconds=30)  # Between two notices.
CLAIM = timedelta(minutes=3)  # Longer than any sending.
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 5, 300
MAX_ITEMS = 1000  # Of each kind. The rest go in the next notice.

_SENDERS = {Kind.EMAIL: mail.send, Kind.WEBHOOK: webhook.send, Kind.SLACK: slack.send}

logger = logging.getLogger(__name__)


@dataclass
class _Result:
    outcome: Outcome
    message: str
    retry_after: int = 0

    def columns(self) -> dict[str, Any]:
        message = one_line(self.message)[:500]
        return {"last_outcome": self.outcome, "last_message": message, "last_tried_at": timezone.now()}


@sweeps.every(1)
def _look_for_news() -> None:
    if not Channel.objects.exists():
        return
    now = timezone.now()
    if stirred := list(news.idle_channels_with_some().values_list("pk", flat=True)):
        due_at = Greatest(Value(now + GATHER), Coalesce("quiet_until", Value(now)))
        Channel.objects.filter(pk__in=stirred, due_at=None).update(due_at=due_at)
    for channel_id in Channel.objects.filter(due_at__lte=now).values_list("pk", flat=True):
        doorbell.ring("calls.notify", channel_id)


@sweeps.every(5)
def _forget_what_is_settled() -> None:
    if (outdated := news.outdated()).exists():
        outdated.delete()


@shared_task(name="calls.notify")
def notify(channel_id: str) -> None:
    # Not waited for: channels that are slow must not take the threads that approved writes need.
    loop.call_soon(loop.spawn, _deliver(int(channel_id)))


async def _deliver(channel_id: int) -> None:
    if claimed := await loop.blocking(_claim, channel_id):
        channel, notice, told = claimed
        await loop.blocking(_finish, channel, told, await _send(channel, notice))


@transaction.atomic
def _claim(channel_id: int) -> tuple[Channel, Notice, list[Told]] | None:
    now, row = timezone.now(), Channel.objects.filter(pk=channel_id)
    if not row.filter(due_at__lte=now).update(due_at=now + CLAIM):
        return None
    channel = row.select_related("workspace").get()
    if not (items := _items(channel)):
        lost = _Result(Outcome.UNKNOWN, "A worker stopped while it sent a notice, which may have arrived.")
        row.filter(last_outcome=Outcome.SENDING).update(**lost.columns())
        row.update(due_at=None, failures=0)
        return None
    row.update(**_Result(Outcome.SENDING, "").columns())
    told = [Told(channel=channel, state=item.state, subject=item.subject) for item in items]
    return channel, Notice.of(items, channel), Told.objects.bulk_create(told)


def _items(channel: Channel) -> list[Item]:
    calls = news.calls(channel.pk, channel.workspace_id).select_related("agent").order_by("pk")
    calls = calls.only("state", "connection", "operation", "method", "created_at", "agent__name")
    credentials = news.credentials(channel.pk, channel.workspace_id).order_by("name")
    return [
        *(Item.of_credential(credential, channel) for credential in credentials[:MAX_ITEMS]),
        *(Item.of_call(call, channel) for call in calls[:MAX_ITEMS]),
    ]


async def _send(channel: Channel, notice: Notice) -> _Result:
    try:
        return _Result(Outcome.SENT, await _SENDERS[Kind(channel.kind)](channel, notice))
    except OutcomeUnknown:
        return _Result(Outcome.UNKNOWN, "No clear answer came. It may have arrived, so it is not sent again.")
    except PosternError as error:
        return _Result(Outcome.FAILED, error.message, error.details.get("retry_after", 0))
    except Exception:
        logger.exception("A notice to the channel %s met a fault in Postern.", channel.pk)
        return _Result(Outcome.FAILED, "Postern met a fault of its own. A worker's log has the cause.")


@transaction.atomic
def _finish(channel: Channel, told: list[Told], result: _Result) -> None:
    now, row = timezone.now(), Channel.objects.filter(pk=channel.pk)
    if result.outcome != Outcome.FAILED:
        row.update(**result.columns(), due_at=None, failures=0, quiet_until=now + QUIET)
        return
    pause = min(max(FIRST_RETRY_SECONDS << channel.failures, result.retry_after), LAST_RETRY_SECONDS)
    row.update(**result.columns(), due_at=now + timedelta(seconds=pause), failures=channel.failures + 1)
    Told.objects.filter(pk__in=[each.pk for each in told]).delete()


@jobs.handler("notices.test")
async def _test(args: dict[str, Any]) -> None:
    row = Channel.objects.filter(pk=args["id"])
    if not (channel := await loop.blocking(row.select_related("workspace").first)):
        raise NotFound("The channel was removed.")
    result = await _send(channel, Notice.test(channel))
    await loop.blocking(lambda: row.update(**result.columns()))
