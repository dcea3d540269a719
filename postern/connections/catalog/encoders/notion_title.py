"""The title of a Notion data source, or of a page, which keeps it in a property of any name."""

from typing import Any


def convert(item: dict[str, Any]) -> str:
    holders = [item, *item.get("properties", {}).values()]
    pieces = next((holder["title"] for holder in holders if "title" in holder), ())
    return "".join(piece["plain_text"] for piece in pieces)
