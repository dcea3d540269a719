"""Notion's typed values as plain ones: a page's properties by name, or rich text as text."""

from typing import Any


def convert(value: Any) -> Any:
    if isinstance(value, list):
        if value and all(isinstance(item, dict) and "plain_text" in item for item in value):
            return "".join(item["plain_text"] for item in value)
        return [convert(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("object") == "user":
        return {key: value[key] for key in ("id", "name") if key in value}
    if isinstance(name := value.get("name"), str):  # An option or a file.
        return name
    if isinstance(kind := value.get("type"), str) and kind in value:
        plain = convert(value[kind])
        if value.get("has_more"):  # Notion gives only the first 25 of a relation.
            return {"first": plain, "has_more": True}
        return "" if kind in ("title", "rich_text") and not plain else plain
    return {key: convert(item) for key, item in value.items()}
