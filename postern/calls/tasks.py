from celery import shared_task

from postern.calls import approved, mcp_jobs, recovery, trying  # noqa: F401 (they register jobs and sweeps)
from postern.calls.mentions import listening  # noqa: F401
from postern.runtime import loop


@shared_task(name="calls.send_approved")
def send_approved(call_id: str) -> None:
    loop.run(approved.send(call_id))
