"""An operation's arguments, written out at a size that a model can take.

Descriptions are shortened first, and then the deepest parts are left open. A part that occurs twice, as
every recursive one does, is written once under `$defs`.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from postern.connections.openapi.references import Inexpressible, Node, prose
from postern.connections.openapi.schemas import Schemas

MAX_BYTES = 20_000
MAX_PARTS = 600
MAX_DEPTH = 12
MAX_CHOICES = 300

_STRUCTURE = ("properties", "required", "items", "additionalProperties", "anyOf")


class Written(NamedTuple):
    arguments: dict[str, Node]
    definitions: dict[str, Node]
    is_whole: bool


def write(schemas: Schemas, arguments: dict[str, Node]) -> Written:
    """`arguments` holds flat schemas."""
    parts, is_whole = _nearest_first(schemas, list(arguments.values()))
    for count, outer, inner in _economies(len(parts)):
        writer = _Writer(schemas, parts[:count], inner)
        written = {name: writer.whole(flat, outer) for name, flat in arguments.items()}
        definitions = writer.definitions()
        if len(orjson.dumps([written, definitions])) <= MAX_BYTES:
            return Written(written, definitions, is_whole and count == len(parts))
    raise Inexpressible(f"Its {len(arguments)} arguments are more than a model can be shown.")


def _economies(count: int) -> Iterator[tuple[int, int, int]]:
    """How many parts to spell out, and the lengths of arguments' descriptions and of those inside them."""
    yield count, 400, 200
    yield count, 200, 60
    while count:
        yield count, 120, 0
        count = count * 2 // 3
    yield 0, 120, 0
    yield 0, 0, 0


def _children(schemas: Schemas, flat: Node) -> list[Node]:
    single = (flat.get("items"), flat.get("additionalProperties"))
    written = [*schemas.fields(flat)[0].values(), *flat.get("anyOf", []), *filter(_is_schema, single)]
    return [schemas.flat(child) for child in written]


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict)


def _has_structure(flat: Node) -> bool:
    return not flat.keys().isdisjoint(_STRUCTURE)


def _nearest_first(schemas: Schemas, roots: list[Node]) -> tuple[list[Node], bool]:
    """The parts that have parts of their own, and whether that is all of them."""
    found: dict[int, Node] = {}
    level = roots
    for _ in range(MAX_DEPTH):
        fresh = {id(flat): flat for flat in level if _has_structure(flat) and id(flat) not in found}
        found |= fresh
        if not fresh or len(found) > MAX_PARTS:
            return list(found.values())[:MAX_PARTS], not fresh
        level = [child for flat in fresh.values() for child in _children(schemas, flat)]
    return list(found.values()), False


class _Writer:
    def __init__(self, schemas: Schemas, parts: list[Node], length: int) -> None:
        self._schemas, self._length = schemas, length
        self._spelled = set(map(id, parts))
        self._uses = Counter(id(child) for flat in parts for child in _children(schemas, flat))
        self._names: dict[int, str] = {}
        self._shared: list[Node] = []
        self._depth = 0

    def whole(self, flat: Node, length: int) -> Node:
        self._schemas.spend(1 + len(flat.get("enum", ())) // 50)
        result = {key: value for key, value in flat.items() if key not in (*_STRUCTURE, "readOnly")}
        if len(result.get("type", ())) == 1:
            result["type"] = result["type"][0]
        if (description := result.pop("description", "")) and length:
            result["description"] = prose(description, length)
        if len(result.get("enum", ())) > MAX_CHOICES:
            del result["enum"]
        if id(flat) in self._spelled:
            self._depth += 1
            result |= self._structure(flat)
            self._depth -= 1
        if "array" in flat.get("type", ()):
            result.setdefault("items", {})  # Some models' APIs refuse an array without it.
        return result

    def definitions(self) -> dict[str, Node]:
        # Writing one may add more to the list.
        return {self._names[id(flat)]: self.whole(flat, self._length) for flat in self._shared}

    def _structure(self, flat: Node) -> Node:
        properties, required = self._schemas.fields(flat)
        result: Node = {}
        if properties:
            result["properties"] = {name: self._part(child) for name, child in properties.items()}
        if required:
            result["required"] = required
        if "anyOf" in flat and not self._schemas.is_own_alternative(flat):
            result["anyOf"] = [self._part(branch) for branch in flat["anyOf"]]
        for key in ("items", "additionalProperties"):
            if key in flat:
                result[key] = self._part(flat[key]) if _is_schema(flat[key]) else flat[key]
        return result

    def _part(self, schema: Any) -> Node:
        flat = self._schemas.flat(schema)
        is_long = id(flat) in self._spelled or len(flat.get("enum", ())) > 12
        if not is_long or (self._uses[id(flat)] < 2 and self._depth <= MAX_DEPTH):
            return self.whole(flat, self._length)
        if id(flat) not in self._names:
            name = re.sub(r"[^A-Za-z0-9_-]", "_", self._schemas.names.get(id(flat), ""))[:60] or "Part"
            taken = name in self._names.values()
            self._names[id(flat)] = f"{name}.{len(self._names)}" if taken else name
            self._shared.append(flat)
        return {"$ref": f"#/$defs/{self._names[id(flat)]}"}
