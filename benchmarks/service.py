"""The upstreams that nginx cannot play: a slow service, an MCP server, a download and a model's stream."""

import asyncio
import time
from base64 import urlsafe_b64encode

import orjson

ITEM = {
    "kind": "benchmark-item",
    "fields": {f"field_{number}": f"value {number:026}" for number in range(22)},
}
TEXT = orjson.dumps(ITEM)
RECORD = orjson.dumps(
    {
        "id": 1234567,
        "title": 'The "Save" button is missing in the café view',
        "user": {"id": 42, "login": "reporter", "url": "https://items.example.com/users/reporter"},
        "labels": [{"id": 1, "name": "bug"}, {"id": 2, "name": "help wanted"}],
        "closed_at": None,
        "score": 0.25,
        "body": "A line of the report.\n" * 20,
    }
)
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


def repeated(item, size):
    return b"[" + b",".join([item] * (size // (len(item) + 1))) + b"]"


def prose(size):
    return "A line of plain text, in a long file.\n" * (size // 39)


def mail(size):
    """As Gmail gives it."""
    line = b'<p>A line of a newsletter, with <a href="https://items.example.com/more">a link</a> in it.</p>\n'
    body = {"data": urlsafe_b64encode(line * (size // len(line))).decode()}
    return orjson.dumps({"payload": {"mimeType": "text/html", "body": body}})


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
            await answer([repeated(RECORD, int(scope["path"].rpartition("/")[2]))])
        case "text":
            await answer([prose(int(scope["path"].rpartition("/")[2])).encode()], b"text/plain")
        case "mail":
            await answer([mail(int(scope["path"].rpartition("/")[2]))])
        case "clock":
            await answer([orjson.dumps({"received_at": time.time()})])
        case "download":
            await answer([(TEXT * 64)[: 2**16]] * 2**14, b"application/octet-stream")
        case "v1" if scope["path"] == "/v1/embeddings":
            numbers = repeated(b"-0.01234567", orjson.loads(body)["dimensions"] * 12)
            await answer([b'{"data": [{"embedding": %b}], "usage": {"prompt_tokens": 1}}' % numbers])
        case "v1":
            await answer([b'event: ping\ndata: {"type": "ping"}\n\n'] * 3, b"text/event-stream", pause=0.01)
        case "mcp" if scope["method"] != "POST":
            await answer([b""], status=405)
        case "mcp" if "id" not in (message := orjson.loads(body)):
            await answer([b""], status=202)
        case "mcp":
            result = MCP_RESULTS.get(message["method"], {}) | MODERN
            if size := message.get("params", {}).get("arguments", {}).get("size"):
                result["content"] = [{"type": "text", "text": prose(size)}]
            await answer([orjson.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})])
