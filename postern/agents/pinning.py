"""Cedar tests that hold for one call, and for as few others as a rule can tell from it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from postern.agents import arguments as tagging
from postern.agents import case
from postern.agents.cedar import editing, rules
from postern.agents.cedar.rules import Rule
from postern.agents.cedar.source import quote
from postern.connections.request import Request

MAX_PINNED = 40
MAX_PINNED_SIZE = 2000

_SCALARS = ("string", "integer", "number", "boolean")


@dataclass
class Pins:
    tests: list[str]
    loose: list[str] = field(default_factory=list)  # Given, but too long or not values that Cedar holds.
    addable: list[str] = field(default_factory=list)  # Not given, and not ruled out.


def of_request(request: Request) -> Pins:
    exact = {"access": request.access, "method": request.method, "host": request.host, "query": request.query}
    tests = [f"resource.{name} == {quote(value)}" for name, value in exact.items()]
    return Pins([*tests, f"{editing.one_of(case.readings(request.path))}.contains(resource.path)"])


def of_operation(name: str, arguments: dict[str, Any], schemas: Mapping[str, Any], *, shut: bool) -> Pins:
    """`shut` says that no call of the operation goes ahead today."""
    pins = Pins([f"resource.name == {quote(name)}"])
    for path, value in tagging.leaves(arguments):
        test = _same(arguments, "lists" if isinstance(value, list) else "args", path)
        if test and len(test) <= MAX_PINNED_SIZE and len(pins.tests) <= MAX_PINNED:
            pins.tests.append(test)
        else:
            pins.loose.append(path)
    for absent in (each for each in schemas if each not in arguments):
        # Asking after an argument denies every call in which it fits no tag, even one that is allowed today.
        if (shut or _always_fits(schemas[absent])) and len(pins.tests) <= MAX_PINNED:
            pins.tests.append(f"!context.lists.hasTag({quote(absent)})")
        else:
            pins.addable.append(absent)
    return pins


def absent_but_read(rule: Rule, arguments: dict[str, Any]) -> list[str]:
    """Rules out what the rule asks after and the call left out, which no schema need list."""
    tests = []
    for operator, operands in rules.walk_conditions(rule.tree()):
        if operator == "hasTag" and (kind := rules.tag_kind(operands["left"])):
            for path in rules.texts(operands["right"]):
                with suppress(tagging.Misfit):
                    if tagging.tag(arguments, kind, path) is None:
                        tests.append(f"!context.{kind}.hasTag({quote(path)})")
    return tests


def _always_fits(schema: Any) -> bool:
    if isinstance(schema, dict) and schema.get("type") == "array":
        schema = schema.get("items")
    return isinstance(schema, dict) and schema.get("type") in _SCALARS


def _same(arguments: dict[str, Any], kind: str, path: str) -> str:
    try:
        tag = tagging.tag(arguments, kind, path)
    except tagging.Misfit:
        return ""
    value = tag[2] if tag else ()
    got = f"context.{kind}.getTag({quote(path)})"
    if kind == "args":
        same = f"{got} == {quote(str(value))}"
    else:
        same = f"{got} == {editing.one_of(value)}" if value else f"{got}.isEmpty()"
    return f"context.{kind}.hasTag({quote(path)}) && {same}"
