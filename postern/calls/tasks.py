from celery import shared_task

from postern.calls import (  # noqa: F401 (they register jobs and sweeps)
    approved,
    mcp_jobs,
    pruning,
    recovery,
    statistics,
    trying,
)
from postern.calls.mentions import listening  # noqa: F401
from postern.calls.notices import delivery  # noqa: F401
from postern.runtime import loop


@shared_task(name="calls.send_approved")
def send_approved(call_id: str) -> None:
    loop.run(approved.send(call_id))
