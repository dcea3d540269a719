"""The id of the one item in a list. With several, the agent is told the choices."""

from typing import Any


def convert(items: list[dict[str, Any]]) -> Any:
    if len(items) != 1:
        choices = ", ".join(f"{item['id']} ({item.get('name', 'no name')})" for item in items[:50])
        raise ValueError(f"give the id of one of these instead: {choices or 'there are none'}")
    return items[0]["id"]
