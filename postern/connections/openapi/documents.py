"""An uploaded JSON or YAML file as plain values, within limits that are checked as it is read."""

import json
import re
from dataclasses import dataclass
from typing import Any

import orjson
import yaml

from postern.errors import Invalid, TooLarge

MAX_BYTES = 24 * 1024 * 1024
MAX_DEPTH = 128
MAX_VALUES = 1_500_000

_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,18})(\.(?:0|[0-9]{0,20}[1-9])(?:e[-+][0-9]{1,2})?)?")


def text_of(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise TooLarge(f"The file is over {MAX_BYTES >> 20} MiB.", field="document")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _invalid(f"Line {line} of the file is not UTF-8 text. Unpack it, or save it as UTF-8") from None


def parse(document: str | dict[str, Any]) -> dict[str, Any]:
    if isinstance(document, dict):
        return document
    if len(document) > MAX_BYTES:
        raise TooLarge(f"The file is over {MAX_BYTES >> 20} MiB.", field="document")
    text = document.removeprefix("\ufeff")
    value = _json(text) if re.match(r'\s*\{\s*"', text) else _yaml(text)
    if not isinstance(value, dict):
        raise _invalid("The file must be JSON or YAML that holds keys and values")
    return value


def _invalid(message: str) -> Invalid:
    return Invalid(f"{message}.", field="document")


def _too_many() -> TooLarge:
    return TooLarge(
        f"The file holds over {MAX_VALUES:,} values, counting those in aliases.", field="document"
    )


def _too_deep() -> Invalid:
    return _invalid(f"The file nests more than {MAX_DEPTH} levels deep")


def _json(text: str) -> Any:
    if sum(map(text.count, ",[{")) > MAX_VALUES:
        raise _too_many()
    try:
        level = [value := orjson.loads(text)]
    except orjson.JSONDecodeError as error:
        raise _invalid(f"The file is not valid JSON at line {error.lineno}: {error.msg}") from None
    for _ in range(MAX_DEPTH):
        members = (parent.values() if type(parent) is dict else parent for parent in level)
        if not (level := [child for each in members for child in each if type(child) in (dict, list)]):
            return value
    raise _too_deep()


@dataclass(slots=True)
class _Open:
    """A list or mapping that is being read. A mapping's items are its keys and values in turn."""

    is_mapping: bool
    anchor: str | None
    values_before: int
    items: list[Any]
    height: int = 1


def _yaml(text: str) -> Any:
    try:
        return _build(text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = ". Indent with spaces, and remove any ``` lines" * ("cannot start" in str(error.problem))
        raise _invalid(f"The file is not valid YAML at line {line}: {error.problem}{hint}") from None
    except yaml.YAMLError:
        raise _invalid("The file holds a control character, which JSON and YAML do not allow") from None


def _build(text: str) -> Any:
    """From the parser's events: PyYAML's own builder has no limits, and deep nesting overflows its stack."""
    stack, values = [_Open(False, None, 0, [])], 0
    anchors: dict[str | None, tuple[Any, int, int]] = {}
    for event in yaml.parse(text, yaml.CSafeLoader):
        top, size, height = stack[-1], 1, 0
        if isinstance(event, yaml.ScalarEvent):
            is_key = top.is_mapping and len(top.items) % 2 == 0
            value = event.value if is_key or not event.implicit[0] else _plain(event.value)
            size += len(event.value) // 64
            anchors[event.anchor] = value, size, height
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Open(isinstance(event, yaml.MappingStartEvent), event.anchor, values, []))
            if len(stack) > MAX_DEPTH:
                raise _too_deep()
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            value, height = (
                _mapping(stack.pop().items, event) if top.is_mapping else stack.pop().items,
                top.height,
            )
            anchors[top.anchor] = value, values - top.values_before + 1, height
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise _mistake(f"the alias *{event.anchor} names nothing that ends before it", event)
            value, size, height = anchors[event.anchor]
        else:
            continue
        if (values := values + size) > MAX_VALUES:
            raise _too_many()
        if len(stack) + height > MAX_DEPTH + 1:
            raise _too_deep()
        stack[-1].items.append(value)
        stack[-1].height = max(stack[-1].height, height + 1)
    found = [document for document in stack[0].items if document is not None]
    return found[0] if len(found) == 1 else None


def _plain(text: str) -> Any:
    """As in JSON. `on`, `no`, `2026-03-10` and `012` stay text, as does `1.10`, which may be a version."""
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] or int(text) < -(2**63) else int(text)
    return _WORDS.get(text, text)


def _mapping(items: list[Any], end: yaml.Event) -> dict[str, Any]:
    keys = items[::2]
    if not all(isinstance(key, str) for key in keys):
        raise _mistake("a key is not text; quote one that starts with { or [", end)
    mapping = dict(zip(keys, items[1::2], strict=True))
    if len(mapping) < len(keys):
        repeated = next(key for key, first in zip(keys, [*mapping, None], strict=False) if key != first)
        raise _mistake(f"the key {repeated[:80]!r} is repeated above", end)
    merged = mapping.pop("<<", [])
    for other in merged if isinstance(merged, list) else [merged]:
        if not isinstance(other, dict):
            raise _mistake("`<<` must name keys and values", end)
        mapping = other | mapping
    return mapping


def _mistake(problem: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
