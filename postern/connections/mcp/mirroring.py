"""Arguments that a modern request repeats in `Mcp-Param-*` headers, as a schema's `x-mcp-header` asks."""

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any

from postern.connections.mcp.protocol import Json

# The header's name, and the path of keys that leads to its argument.
Mirrored = dict[str, tuple[str, ...]]

_MARK = "x-mcp-header"
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_WRAPPED = re.compile(r"=\?base64\?(.*)\?=")
_HOLD_DATA = {"const", "default", "enum", "examples"}
_HOLD_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}


def wrap(text: str) -> str:
    """Text as a header can carry it."""
    if text.isascii() and text.isprintable() and text == text.strip() and not _WRAPPED.fullmatch(text):
        return text
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="


def unwrap(header: str | None) -> str | None:
    """The text in a header, or None if the header is missing or malformed."""
    if header is None or not header.isascii():
        return None
    header = header.strip(" \t")
    if not (wrapped := _WRAPPED.fullmatch(header)):
        return header
    try:
        return base64.b64decode(wrapped[1], validate=True).decode()
    except ValueError:
        return None


def _marked(schema: Any, path: tuple[str, ...] | None) -> Iterator[tuple[tuple[str, ...] | None, Json]]:
    """Each marked schema with its path, which is None unless `properties` alone leads there."""
    if isinstance(schema, list):
        for item in schema:
            yield from _marked(item, None)
    elif isinstance(schema, dict):
        if _MARK in schema:
            yield path, schema
        for keyword, value in schema.items():
            if keyword in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
                direct = keyword == "properties"
                for name, child in value.items():
                    yield from _marked(child, (*path, name) if direct and path is not None else None)
            elif keyword not in _HOLD_DATA:
                yield from _marked(value, None)


def mirrored_by(schema: Json) -> Mirrored:
    """Raises ValueError if a mark is malformed, in which case a client must drop the tool."""
    mirrored: Mirrored = {}
    for path, marked in _marked(schema, ()):
        name = marked[_MARK]
        if not path or marked.get("type") not in ("string", "integer", "boolean"):
            raise ValueError(f"{_MARK} must mark a string, integer or boolean property")
        if not isinstance(name, str) or not _TOKEN.fullmatch(name):
            raise ValueError(f"{_MARK} of {'.'.join(path)!r} is not the name of a header")
        if mirrored.setdefault(f"mcp-param-{name.lower()}", path) != path:
            raise ValueError(f"{_MARK} names {name!r} twice")
    return mirrored


def _argument(arguments: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        arguments = arguments.get(key) if isinstance(arguments, dict) else None
    return arguments


def _as_text(value: Any) -> str | None:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, str | int | float) else None


def headers_for(mirrored: Mirrored, arguments: Json) -> dict[str, str]:
    texts = {header: _as_text(_argument(arguments, path)) for header, path in mirrored.items()}
    return {header: wrap(text) for header, text in texts.items() if text is not None}


def disagreement(mirrored: Mirrored, arguments: Json, headers: Mapping[str, str]) -> str | None:
    """The first header that is missing, or that says something other than its argument."""
    for header, path in mirrored.items():
        value = _argument(arguments, path)
        expected, given = _as_text(value), unwrap(headers.get(header))
        if given and isinstance(value, int | float):
            given = re.sub(r"\.0+$", "", given)
        if given != expected or (given is None and header in headers):
            return header
    return None
