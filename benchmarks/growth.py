"""How cost grows with the input, and what one agent's flood costs another.

Times are the processor time of Postern's processes, which other work on the machine changes little.
"""

import asyncio
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import count, pairwise

import aiohttp
import orjson

from benchmarks.scale import RULE
from benchmarks.service import TEXT
from benchmarks.stage import Row, items, items_agent, workspace_with_token

JSON = {"Content-Type": "application/json"}
SIZES = (10_000, 100_000, 1_000_000, 10_000_000)
READS_ANY_ARGUMENT = """forbid (principal, action == Action::"tools/call", resource in Server::"any")
when { context.args.hasTag("pick") && context.args.hasTag(context.args.getTag("pick")) };"""


def cpu_ms(pid):
    return time.clock_gettime(~pid << 3 | 2) * 1000  # Linux's clock for another process.


def repeated(item, size):
    return b"[" + b",".join([item] * (size // (len(item) + 1))) + b"]"


def as_operation(body):
    return b'{"method": "POST", "path": "/clock", "body": %b}' % body


def as_mcp(arguments, tool=b"api_request"):
    params = b'{"name": "%b", "arguments": %b}' % (tool, arguments)
    return b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": %b}' % params


def large_agent(installation, stage):
    plain = {"kind": "http", "url": stage.upstream, "credential": "token"}
    server = {"kind": "mcp", "url": f"{stage.service}/mcp", "access": "write"}
    tools = [
        items(stage.upstream),
        items(f"{stage.service}/sized", name="sized"),
        plain | {"name": "api", "access": "write"},
        plain | {"name": "held", "access": "approval"},
        server | {"name": "server"},
        server | {"name": "any"},
    ]
    workspace = workspace_with_token(installation, stage.upstream, stage.service)
    agent = workspace.agent({"tools": tools, "policy": {"tools": READS_ANY_ARGUMENT}})
    agent.http.event_hooks = {}  # Searching replies for secrets is the tests' work.
    agent.http.headers.update({"Prefer": "wait=0"})
    agent.http.timeout = 300
    return agent


def sized_calls(size):
    """Each kind of call with about `size` bytes: its path, its body and the status that it should get."""
    records, title = repeated(TEXT, size), orjson.dumps({"title": f"{time.time()}".ljust(size)})
    item = b'{"id": %d}' % size
    return {
        "A text argument": ("/tools/items.create_item", title, 200),
        "A text argument that waits for approval": ("/tools/held.request", as_operation(title), 428),
        "JSON records over MCP": ("/mcp", as_mcp(as_operation(records)), 200),
        "JSON numbers, raw": ("/http/api/clock", repeated(b"7", size), 200),
        "JSON records to an MCP server": ("/tools/server.get_item", b'{"rows": %b}' % records, 200),
        "A JSON reply": ("/tools/sized.get_item", item, 200),
        "A JSON reply over MCP": ("/mcp", as_mcp(item, b"sized_get_item"), 200),
    }


def post(agent, path, body, status):
    reply = agent.http.post(path, content=body, headers=JSON)
    assert reply.status_code == status and b'"isError":true' not in reply.content, reply.text[:300]


def cost(pid, work, *arguments):
    began = cpu_ms(pid)
    work(*arguments)
    return cpu_ms(pid) - began


def growth_row(work, *costs):
    ratio = max(larger / smaller for smaller, larger in pairwise(costs))
    measured = f"{', '.join(f'{each:.1f}' for each in costs)} ms; steepest step **{ratio:.1f} times**"
    return Row(work, measured, "15 times", ratio <= 15)


def growth(stage):
    """The goal allows for memory, which gets slower as more of it is used."""
    with stage.postern(workers=1) as installation:
        agent, [pid] = large_agent(installation, stage), installation.worker_pids()

        def least(make):
            return min(cost(pid, post, agent, *make()) for _ in range(stage.rounds))

        for name in sized_calls(100):
            costs = [least(lambda n=name, s=size: sized_calls(s)[n]) for size in SIZES]
            yield growth_row(f"{name}: 10 KB, 100 KB, 1 MB, 10 MB", *costs)
        bodies = [orjson.dumps({f"a{number}": 1 for number in range(many)}) for many in (200, 2000)]
        costs = [least(lambda body=body: ("/tools/any.get_item", body, 200)) for body in bodies]
        yield growth_row("Arguments that a rule may read: 200, then 2,000", *costs)
        yield growth_row("Loading a policy: 100 rules, then 1,000", *_policy_costs(agent, pid, stage))


def _policy_costs(agent, pid, stage):
    for rules in (100, 1000):
        policy = "".join(RULE.format(server="items", id=number) for number in range(rules))
        fresh = agent.workspace.agent({"tools": [items(stage.upstream)], "policy": {"tools": policy}})
        yield cost(pid, post, fresh, "/tools/items.get_item", b'{"id": 1}', 200)


def waits_beside(running, small, pid):
    """The processor time that the worker spends while each of another agent's calls is open."""
    waits = []
    while not running.done():
        waits.append(cost(pid, post, small, "/tools/items.get_item", b'{"id": 1}', 200))
    running.result()
    return waits


def _warm_up(*agents):
    for agent in agents:
        post(agent, "/tools/items.get_item", b'{"id": 1}', 200)


def stalls(stage):
    with stage.postern(workers=1) as installation, ThreadPoolExecutor(1) as pool:
        small, [pid] = items_agent(installation, stage.upstream), installation.worker_pids()
        large = large_agent(installation, stage)
        _warm_up(small, large)
        for name, call in sized_calls(30_000_000).items():
            longest = max(waits_beside(pool.submit(post, large, *call), small, pid))
            yield Row(f"Another agent's slowest call beside 30 MB. {name}", f"**{longest:.0f} ms**")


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
        small, [pid] = items_agent(installation, stage.upstream), installation.worker_pids()
        agent = large_agent(installation, stage)
        _warm_up(small, agent)
        for name, path, body, key in (
            ("ordinary calls", "/tools/items.get_item", b'{"id": @N@}', agent.key),
            ("unknown tools", "/mcp", as_mcp(b"{}", b"items_get_item" * 9), agent.key),
            ("held calls", "/tools/held.request", as_operation(b"@N@"), agent.key),
            ("wrong keys", "/tools/items.get_item", b"{}", ""),
            ("deep JSON", "/tools/items.get_item", repeated(b"[" * 65 + b"]" * 65, 60_000), agent.key),
        ):
            running = pool.submit(flood, installation.gateway_url + path, body, key, stage.seconds)
            waits = waits_beside(running, small, pid)
            measured = f"**{max(waits):.0f} ms**"
            yield Row(f"Another agent's slowest call beside 500 connections of {name}", measured)
