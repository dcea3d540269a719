"""The client that the conformance suite runs: it connects Postern to a server and uses its tools."""

import json
import os
import sys
from urllib.request import ProxyHandler, Request, build_opener

api, token, gateway, server = sys.argv[1:]
server = server.replace("localhost", "127.0.0.1")


def post(url, key, body):
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    with build_opener(ProxyHandler({})).open(Request(url, json.dumps(body).encode(), headers)) as reply:
        return json.load(reply)


def ask(method, **params):
    return post(f"{gateway}/mcp/suite", key, {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


spec = {"tools": [{"name": "suite", "kind": "mcp", "url": server, "access": "write"}]}
post(f"{api}/agents", token, {"name": "conformance", "spec": spec})
key = post(f"{api}/agents/conformance/keys", token, {})["key"]
tools = {tool["name"]: tool for tool in ask("tools/list")["result"]["tools"]}
ARGUMENTS = {
    "add_numbers": {"a": 5, "b": 3},
    "json_schema_echo": {"schema": tools.get("json_schema_2020_12_tool", {}).get("inputSchema")},
    "valid_tool": {"region": "west"},
}
given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}")).get("toolCalls")
for call in given or [{"name": name, "arguments": ARGUMENTS.get(name, {})} for name in tools]:
    ask("tools/call", **call)
