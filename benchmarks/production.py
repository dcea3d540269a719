"""PostgreSQL and Redis, with one worker and with two."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import redis

from benchmarks.footprint import cpu_seconds
from benchmarks.load import run
from benchmarks.stage import Row, items_agent, through_mcp, writes_through_mcp


def postgresql(stage):
    with stage.postern(production=True) as installation:
        agent = items_agent(installation, stage.upstream)
        for kind, load in (("reads", through_mcp(agent)), ("writes", writes_through_mcp(agent))):
            for count in (1, 2):
                loads = [replace(load, url=url) for url in installation.gateway_urls[:count]]
                work = f"PostgreSQL and Redis, {count} worker{'s' * (count > 1)}: MCP {kind}, 32 at once"
                yield Row(work, _measure(stage, installation, loads))


def _measure(stage, installation, loads):
    def run_all(seconds):
        with ThreadPoolExecutor() as pool:
            return sum(
                result.rate for result in pool.map(lambda load: run(load, 32 // len(loads), seconds), loads)
            )

    run_all(1)
    recorded = loads[0].recorded
    before, calls = _counters(installation), recorded()
    rate = run_all(stage.seconds * 2)
    calls = recorded() - calls
    commits, commands, cpu = (
        (now - then) / calls for now, then in zip(_counters(installation), before, strict=True)
    )
    return (
        f"**{rate:,.0f}** a second; for each call {cpu * 1e6:.0f} µs of a worker, {commits:.2f} database "
        f"transactions and {commands:.4f} broker commands"
    )


def _counters(installation):
    time.sleep(1.5)  # PostgreSQL publishes its counts once a second.
    [[commits]] = installation.sql("SELECT sum(xact_commit) FROM pg_stat_database")
    with redis.Redis.from_url(installation.redis.url) as client:
        commands = client.info("stats")["total_commands_processed"]
    return int(commits), commands, sum(cpu_seconds(worker.pid) for worker in installation.workers)
