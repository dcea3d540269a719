# ruff: noqa: F401 (these modules register jobs, sweeps and services)
from celery import shared_task

from postern.calls import mcp_jobs, trying
from postern.calls.held import approved
from postern.calls.mentions import listening
from postern.calls.notices import delivery
from postern.calls.past import statistics
from postern.calls.recording import pruning, recovery
from postern.runtime import loop


@shared_task(name="calls.send_approved")
def send_approved(call_id: str) -> None:
    loop.run(approved.send(call_id))
