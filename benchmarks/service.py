"""The upstreams that nginx cannot play: a slow service, an MCP server, a download and a model's stream."""

import asyncio
import time

import orjson

ITEM = {
    "kind": "benchmark-item",
    "fields": {f"field_{number}": f"value {number:026}" for number in range(22)},
}
TEXT = orjson.dumps(ITEM)
TOOL = {"name": "get_item", "inputSchema": {"type": "object", "properties": {"id": {"type": "integer"}}}}
MCP_RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "items", "version": "1"},
    },
    "server/discover": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}},
    "tools/list": {"tools": [TOOL]},
    "tools/call": {"content": [{"type": "text", "text": TEXT.decode()}]},
}
MODERN = {"resultType": "complete", "ttlMs": 3_600_000, "cacheScope": "public"}
SLOW_SECONDS = 0.5


async def application(scope, receive, send):
    body, more = bytearray(), True
    while more:
        received = await receive()
        body += received["body"]
        more = received["more_body"]

    async def answer(chunks, content_type=b"application/json", status=200, pause=0):
        headers = [(b"content-type", content_type)]
        if len(chunks) == 1:
            headers.append((b"content-length", b"%d" % len(chunks[0])))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        for chunk in chunks[:-1]:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await asyncio.sleep(pause)
        await send({"type": "http.response.body", "body": chunks[-1]})

    match scope["path"].split("/")[1]:
        case "slow":
            await asyncio.sleep(SLOW_SECONDS)
            await answer([TEXT])
        case "sized":
            size = int(scope["path"].rpartition("/")[2])
            await answer([b"[" + b",".join([TEXT] * (size // len(TEXT))) + b"]"])
        case "clock":
            await answer([orjson.dumps({"received_at": time.time()})])
        case "download":
            await answer([(TEXT * 64)[: 2**16]] * 2**14, b"application/octet-stream")
        case "v1":
            await answer([b'event: ping\ndata: {"type": "ping"}\n\n'] * 3, b"text/event-stream", pause=0.01)
        case "mcp" if scope["method"] != "POST":
            await answer([b""], status=405)
        case "mcp" if "id" not in (message := orjson.loads(body)):
            await answer([b""], status=202)
        case "mcp":
            result = MCP_RESULTS.get(message["method"], {}) | MODERN
            await answer([orjson.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})])
