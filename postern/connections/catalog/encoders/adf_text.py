"""An Atlassian document as plain text."""

from typing import Any

_BETWEEN = {"doc": "\n\n", "tableRow": " | "}
_INLINE_PARENTS = ("paragraph", "heading", "codeBlock", "taskItem", "decisionItem")
_MARKERS = {"listItem": "- ", "taskItem": "- ", "decisionItem": "- ", "blockquote": "> "}


def convert(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    kind, attributes = node.get("type", ""), node.get("attrs") or {}
    if kind == "hardBreak":
        return "\n"
    if kind == "text":
        links = [mark["attrs"]["href"] for mark in node.get("marks", ()) if mark["type"] == "link"]
        return f"{node['text']} ({links[0]})" if links and links[0] != node["text"] else node["text"]
    if "content" not in node:  # A mention, an emoji, a status, a date, a card or a file.
        keys = ("text", "shortName", "url", "timestamp", "alt")
        return next((str(attributes[key]) for key in keys if attributes.get(key)), "")
    between = "" if kind in _INLINE_PARENTS else _BETWEEN.get(kind, "\n")
    return _MARKERS.get(kind, "") + between.join(map(convert, node["content"]))
