"""What one agent's huge call, or its flood, costs another agent on the same worker, by the clock."""

import asyncio
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count

import aiohttp
import httpx

from benchmarks.growth import as_mcp, as_operation, large_agent, post, sized_calls
from benchmarks.service import repeated
from benchmarks.stage import Row, items_agent

HUGE = 30_000_000

_prepared = []


def small_call(agent):
    began = time.perf_counter()
    post(agent.http, "/tools/items.get_item", b'{"id": 1}', 200)
    return (time.perf_counter() - began) * 1000


def slowest_beside(running, agent):
    waits = [small_call(agent)]
    while not running.done():
        waits.append(small_call(agent))
    running.result()
    return max(waits)


def two_agents(installation, stage):
    agents = items_agent(installation, stage.upstream), large_agent(installation, stage)
    for agent in agents:
        agent.http.event_hooks = {}
        small_call(agent)
    return agents


def prepare(url, headers, path, body, status):
    """In the sender's process, before the clock runs."""
    _prepared[:] = httpx.Client(base_url=url, headers=headers, timeout=300), path, body, status


def send_prepared():
    """Returns how many milliseconds it took."""
    with _prepared[0]:
        began = time.perf_counter()
        post(*_prepared)
        return (time.perf_counter() - began) * 1000


def _prepare_huge(url, headers, name):
    prepare(url, headers, *sized_calls(HUGE)[name])


def _send_huge():
    send_prepared()
    time.sleep(0.3)  # Its memory is freed after the answer.


def stalls(stage):
    with stage.postern(workers=1) as installation, ProcessPoolExecutor(1) as pool:
        small, large = two_agents(installation, stage)

        def slowest_beside_huge(name):
            pool.submit(_prepare_huge, installation.gateway_url, dict(large.http.headers), name).result()
            return slowest_beside(pool.submit(_send_huge), small)

        alone = [slowest_beside(pool.submit(time.sleep, 3), small) for _ in range(stage.rounds)]
        yield Row("An agent's slowest call in 3 s alone", f"**{statistics.median(alone):.0f} ms**")
        for name in sized_calls(100):
            waits = [slowest_beside_huge(name) for _ in range(stage.rounds)]
            measured = f"**{statistics.median(waits):.0f} ms**"
            yield Row(f"Another agent's slowest call beside 30 MB. {name}", measured)


async def _flood(url, body, key, seconds):
    numbers, ends = count(), time.monotonic() + seconds
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def keep_asking():
            while time.monotonic() < ends:
                number = next(numbers)
                headers = {"Authorization": f"Bearer {key or f'pst_{number:048x}'}", "Prefer": "wait=2"}
                data = body.replace(b"@N@", b"%d" % number)
                async with session.post(url, data=data, headers=headers) as reply:
                    assert reply.status < 500, await reply.text()
                    await reply.read()

        await asyncio.gather(*(keep_asking() for _ in range(500)))


def flood(*arguments):
    asyncio.run(_flood(*arguments))


def floods(stage):
    with stage.postern(workers=1) as installation, ProcessPoolExecutor(1) as pool:
        small, agent = two_agents(installation, stage)
        for name, path, body, key in (
            ("ordinary calls", "/tools/items.get_item", b'{"id": @N@}', agent.key),
            ("unknown tools", "/mcp", as_mcp(b"{}", b"items_get_item" * 9), agent.key),
            ("held calls", "/tools/held.request", as_operation(b"@N@"), agent.key),
            ("wrong keys", "/tools/items.get_item", b"{}", ""),
            ("deep JSON", "/tools/items.get_item", repeated(b"[" * 65 + b"]" * 65, 60_000), agent.key),
        ):
            running = pool.submit(flood, installation.gateway_url + path, body, key, stage.seconds)
            measured = f"**{slowest_beside(running, small):.0f} ms**"
            yield Row(f"Another agent's slowest call beside 500 connections of {name}", measured)
