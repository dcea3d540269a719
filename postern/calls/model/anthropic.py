"""Anthropic's Messages API."""

import re
from typing import Any

import orjson

from postern.calls.model.sieve import Json, Sieve, drop_empty_tools, objects_in, undated
from postern.calls.model.usage import Usage

_RUN_BY_THE_CALLER = re.compile(
    r"custom|(bash|text_editor|memory|wait|computer|(computer|browser)_toolset)_\d{8}"
)
_FIELDS = frozenset(
    """max_tokens messages model system tools tool_choice stream temperature top_k top_p stop_sequences
    metadata thinking service_tier cache_control context_management compaction output_config output_format
    speed inference_geo diagnostics fallbacks fallback_credit_token billing_policy
    server_timeout_minutes thread resumption""".split()  # noqa: SIM905
)
_FIELDS_THAT_ARE_TOOLS = {"mcp_servers": "mcp", "container": "code_execution"}
_CALLERS_DATA = ("input", "input_schema", "input_examples")


def sift(body: Json, sieve: Sieve) -> None:
    for name in ("thread", "resumption"):
        if body.get(name) and body[name] != {"type": "disabled"}:
            sieve.require(name, f"`{name}` continues a conversation whose tools Postern cannot see")
    sieve.fields(body, _FIELDS, _FIELDS_THAT_ARE_TOOLS)
    if removed := sieve.tools(body, _provider_tool):
        choice = body.get("tool_choice")
        if isinstance(choice, dict) and choice.get("name", 0) in [tool.get("name") for tool in removed]:
            del body["tool_choice"]
        drop_empty_tools(body)
    for block in objects_in([body.get("messages"), body.get("system"), body.get("tools")], _CALLERS_DATA):
        if isinstance(source := block.get("source"), dict) and source.get("type") == "url":
            sieve.require("web_fetch", "This request has the provider fetch an image or a document by URL")
        if "response_inclusion" in block:
            block["response_inclusion"] = "full"  # Otherwise some searches would be left out of the record.
        for key, value in block.items():
            if isinstance(value, list) and key not in _CALLERS_DATA:
                value[:] = [each for each in value if sieve.permits(_added_tool(each))]


def _provider_tool(tool: Json) -> str | None:
    if (kind := tool.get("type")) is None or _RUN_BY_THE_CALLER.fullmatch(str(kind)):
        return None
    return "mcp" if kind == "mcp_toolset" else undated(kind)


def _added_tool(block: Any) -> str | None:
    """The provider's tool that a block inside the conversation declares."""
    if not isinstance(block, dict) or block.get("type") != "tool_addition":
        return None
    tool = block.get("tool")
    if not isinstance(tool, dict):
        return "tool_addition"
    if isinstance(definition := tool.get("definition"), dict):
        return _provider_tool(definition)
    # A reference reaches only a tool that was declared, and so sifted, elsewhere.
    return None if str(tool.get("type")).endswith("_reference") else "tool_addition"


class Reader(Usage):
    SIGNS = (
        b"usage",
        b"server_tool_use",
        b"_tool_result",
        b"input_json_delta",
        b"content_block_stop",
        b"error",
    )

    def __init__(self) -> None:
        super().__init__()
        self._inputs: dict[int, tuple[str, list[str]]] = {}

    def read(self, event: Json) -> None:
        message = event.get("message") or event
        self.count(message, "input_tokens", "output_tokens")
        for block in message.get("content") or ():
            self._read_block(block)
        match event.get("type"):
            case "content_block_start":
                self._read_block(block := event["content_block"])
                if block["type"] == "server_tool_use":
                    self._inputs[event["index"]] = (block["id"], [])
            case "content_block_delta" if event["index"] in self._inputs:
                self._inputs[event["index"]][1].append(event["delta"].get("partial_json", ""))
            case "content_block_stop" if event["index"] in self._inputs:
                use_id, pieces = self._inputs.pop(event["index"])
                self._asked(use_id, orjson.loads("".join(pieces) or "{}"))

    def _read_block(self, block: Json) -> None:
        if block["type"] in ("server_tool_use", "mcp_tool_use"):
            self.search(block["id"], tool=block["name"] if block["type"] == "server_tool_use" else "mcp")
            if block["type"] == "server_tool_use":
                self._asked(block["id"], block.get("input") or {})
        elif block["type"] in ("web_search_tool_result", "web_fetch_tool_result"):
            found = block["content"] if isinstance(block["content"], list) else [block["content"]]
            self.search(block["tool_use_id"], tool=block["type"].removesuffix("_tool_result"), pages=found)

    def _asked(self, use_id: str, given: Json) -> None:
        self.search(use_id, query=given.get("query") or given.get("url"))
