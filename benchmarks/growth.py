"""How cost grows with the input.

Times are the processor time of Postern's processes, which other work on the machine changes little.
"""

import time
from itertools import pairwise

import orjson

from benchmarks.scale import RULE
from benchmarks.service import RECORD, repeated
from benchmarks.stage import Row, items, workspace_with_token

JSON = {"Content-Type": "application/json"}
SIZES = (10_000, 100_000, 1_000_000, 10_000_000)
READS_ANY_ARGUMENT = """forbid (principal, action == Action::"tools/call", resource in Server::"any")
when { context.args.hasTag("pick") && context.args.hasTag(context.args.getTag("pick")) };"""


def cpu_ms(pid):
    return time.clock_gettime(~pid << 3 | 2) * 1000  # Linux's clock for another process.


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
        items(f"{stage.service}/text", name="text"),
        plain | {"name": "api", "access": "write"},
        plain | {"name": "held", "access": "approval"},
        server | {"name": "server"},
        server | {"name": "any"},
    ]
    workspace = workspace_with_token(installation, stage.upstream, stage.service)
    model = {"provider": "openai", "credential": "token", "url": stage.service}
    agent = workspace.agent({"tools": tools, "model": model, "policy": {"tools": READS_ANY_ARGUMENT}})
    agent.http.event_hooks = {}  # Searching replies for secrets is the tests' work.
    agent.http.headers.update({"Prefer": "wait=0"})
    agent.http.timeout = 300
    return agent


def sized_calls(size):
    """Each kind of call with about `size` bytes: its path, its body and the status that it should get."""
    records, title = repeated(RECORD, size), orjson.dumps({"title": f"{time.time()}".ljust(size)})
    item = b'{"id": %d}' % size
    return {
        "A text argument": ("/tools/items.create_item", title, 200),
        "A text argument that waits for approval": ("/tools/held.request", as_operation(title), 428),
        "JSON records over MCP": ("/mcp", as_mcp(as_operation(records)), 200),
        "JSON numbers, raw": ("/http/api/clock", repeated(b"7", size), 200),
        "JSON records to an MCP server": ("/tools/server.get_item", b'{"rows": %b}' % records, 200),
        "A JSON reply": ("/tools/sized.get_item", item, 200),
        "A JSON reply over MCP": ("/mcp", as_mcp(item, b"sized_get_item"), 200),
        "A text reply": ("/tools/text.get_item", item, 200),
        "An MCP server's reply, which is stored": (
            "/mcp",
            as_mcp(b'{"size": %d}' % size, b"server_get_item"),
            200,
        ),
        "A model's embeddings": ("/model/v1/embeddings", b'{"dimensions": %d}' % (size // 12), 200),
    }


def post(client, path, body, status):
    reply = client.post(path, content=body, headers=JSON)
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
            return min(cost(pid, post, agent.http, *make()) for _ in range(stage.rounds))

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
        yield cost(pid, post, fresh.http, "/tools/items.get_item", b'{"id": 1}', 200)
