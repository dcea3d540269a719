"""`postern`, with a few more jobs, tasks and subscribers, which report to the log."""

import asyncio
import logging
import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "postern.console.settings"
django.setup()

from celery import shared_task  # noqa: E402

from postern.console.main import main  # noqa: E402
from postern.errors import RateLimited  # noqa: E402
from postern.runtime import events, jobs, loop  # noqa: E402

log = logging.getLogger("postern.probe")

events.subscribe("probe", lambda key: log.info("heard %s.", key))


@shared_task(name="probe.note")
def note(row_id):
    log.info("rung %s.", row_id)


@jobs.handler("probe.echo")
async def echo(args):
    log.info("began %s.", args.get("name"))
    await asyncio.sleep(args.get("seconds", 0))
    return args


@jobs.handler("probe.refuse")
async def refuse(args):
    raise RateLimited("Too many.", code="slow_down", retry_after=7)


@jobs.handler("probe.crash")
async def crash(args):
    raise OSError(f"Cannot reach https://bot:{args['key'][::-1]}@example.com/bot{args['key'][::-1]}/x?y=1")


@jobs.handler("probe.end_loop")
async def end_loop(args):
    raise SystemExit


@loop.on_stop
async def say_goodbye():
    log.info("cleaned up.")


main()
