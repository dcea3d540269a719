"""YAML from outside, read as JSON's plain values, within limits that are checked as it is read.

It is built from the parser's events: PyYAML's own builder recurses, and expands aliases without limit.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from postern.errors import Invalid, TooLarge

MAX_DEPTH = 128
MAX_VALUES = 1_500_000

_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,18})(\.(?:0|[0-9]{0,20}[1-9])(?:e[-+][0-9]{1,2})?)?")
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}
_TAGS = {*_TYPED_TAGS, *(f"tag:yaml.org,2002:{name}" for name in ("str", "map", "seq", "binary"))}
_HINT = (
    " Indent with spaces, remove any ``` lines, and quote a value that starts with a symbol or holds a colon."
)


class _Mistake(Exception):
    pass


@dataclass(slots=True)
class _Open:
    """A list or mapping that is being read."""

    value: list[Any] | dict[str, Any]
    anchor: str | None = None
    values_before: int = 0
    height: int = 1
    key: str | None = None  # Read, and waiting for its value.

    @property
    def wants_key(self) -> bool:
        return self.key is None and isinstance(self.value, dict)

    def add(self, value: Any, height: int) -> None:
        self.height = max(self.height, height + 1)
        if isinstance(self.value, list):
            self.value.append(value)
        elif self.key is not None:
            self.value[self.key], self.key = value, None
        elif not isinstance(value, str):
            raise _Mistake("a key is not text; quote one that starts with { or [")
        elif value.startswith("\xa0"):
            raise _Mistake("it is indented with no-break spaces; type plain ones")
        elif value in self.value:
            raise _Mistake(f"the key {value[:80]!r} is repeated")
        else:
            self.key = value


@dataclass(slots=True)
class _Builder:
    stack: list[_Open] = field(default_factory=lambda: [_Open([])])
    anchors: dict[str | None, tuple[Any, int, int]] = field(default_factory=dict)  # Value, size, height.
    values: int = 0

    def take(self, event: Any) -> None:
        if (tag := getattr(event, "tag", None)) and tag not in _TAGS:
            raise _Mistake(f"the tag {tag[:80]} is not read; quote a value that starts with !")
        size, height = 1, 0
        if isinstance(event, yaml.ScalarEvent):
            is_typed = (event.implicit[0] or event.tag in _TYPED_TAGS) and not self.stack[-1].wants_key
            value = _plain(event.value) if is_typed else event.value
            size += len(event.value) // 64
            self.anchors[event.anchor] = value, size, height
        elif isinstance(event, yaml.CollectionStartEvent):
            self._check_depth(1)
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            self.stack.append(_Open({} if is_mapping else [], event.anchor, self.values))
            return
        elif isinstance(event, yaml.CollectionEndEvent):
            ended = self.stack.pop()
            value, height = _merged(ended.value), ended.height
            self.anchors[ended.anchor] = value, self.values - ended.values_before + 1, height
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _Mistake(f"the alias *{event.anchor!s:.80} names nothing that ends before it")
            value, size, height = self.anchors[event.anchor]
            self._check_depth(height)
        else:
            return
        self.values += size
        self.stack[-1].add(value, height)

    def _check_depth(self, height: int) -> None:
        if len(self.stack) + height > MAX_DEPTH + 1:
            raise _Mistake(f"it nests more than {MAX_DEPTH} levels deep")


def parse(data: bytes | str, source: str) -> Any:
    builder = _Builder()
    try:
        for event in yaml.parse(data, yaml.CSafeLoader):
            builder.take(event)
            if builder.values > MAX_VALUES:
                raise TooLarge(f"{source} holds over {MAX_VALUES:,} values, counting those in aliases.")
    except _Mistake as mistake:
        raise _invalid(source, event.start_mark, f"{mistake}.") from None
    except yaml.MarkedYAMLError as error:
        is_pasted = "\xa0" in data if isinstance(data, str) else "\xa0".encode() in data
        hint = " It holds no-break spaces, as a web page does: type plain ones." if is_pasted else _HINT
        raise _invalid(source, error.problem_mark, f"{error.problem}.{hint}") from None
    except yaml.YAMLError:
        raise Invalid(f"{source} holds a control character, or is not UTF-8. Save it as UTF-8.") from None
    documents = [document for document in builder.stack[0].value if document is not None]
    if len(documents) > 1:
        raise Invalid(f"{source} holds {len(documents)} YAML documents, divided by `---`. It must hold one.")
    return documents[0] if documents else None


def _invalid(source: str, mark: Any, problem: str) -> Invalid:
    line = mark.line + 1 if mark else 1
    return Invalid(f"{source}, line {line}: {problem}", line=line)


def _plain(text: str) -> Any:
    """As in JSON. `on`, `no`, `2026-03-10` and `012` stay text, as does `1.10`, which may be a version."""
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] or int(text) < -(2**63) else int(text)
    return _WORDS.get(text, text)


def _merged(value: list[Any] | dict[str, Any]) -> Any:
    if isinstance(value, list) or "<<" not in value:
        return value
    others, merged = value.pop("<<"), {}
    for other in reversed(others) if isinstance(others, list) else [others]:
        if not isinstance(other, dict):
            raise _Mistake("`<<` must name keys and values")
        merged.update(other)
    return merged | value
