"""What the web process asks workers about stores, and the removal of deleted credentials' secrets."""

import base64
import logging
from datetime import timedelta
from typing import Any

from django.utils import timezone

from postern.connections.credentials import sealing
from postern.connections.models import Leftover, Store
from postern.connections.stores import access, actions
from postern.errors import PosternError
from postern.runtime import jobs, loop, sweeps

RETRY_AFTER = timedelta(seconds=30)

log = logging.getLogger(__name__)


@jobs.handler("stores.try")
async def _try(args: dict[str, Any]) -> None:
    store = Store(**args["store"])
    context = actions.trial_context(store.workspace_id)
    login = await loop.blocking(sealing.unseal_json, base64.b64decode(args["login"]), context)
    await access.Client(store, login).check()


@jobs.handler("stores.check")
async def _check(args: dict[str, Any]) -> None:
    await (await access.client(args["id"])).check()


@sweeps.every(2)
def _remove_leftovers() -> None:
    now = timezone.now()
    for leftover in Leftover.objects.filter(due_at__lte=now)[:100]:
        if Leftover.objects.filter(pk=leftover.pk, due_at=leftover.due_at).update(due_at=now + RETRY_AFTER):
            loop.call_soon(loop.spawn, _remove(leftover))


async def _remove(leftover: Leftover) -> None:
    try:
        await (await access.client(leftover.store_id)).remove(leftover.path, leftover.mark)
    except PosternError as error:
        log.warning("The secret at %s is not removed yet. %s", leftover.path, error.message)
    else:
        await loop.blocking(leftover.delete)
