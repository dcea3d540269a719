"""Says where and why arguments do not fit their JSON Schema."""

from itertools import islice
from typing import Any, NamedTuple

import orjson
from jsonschema_rs import ValidationError, ValidationErrorKind, Validator

from postern import slices

MOST_NAMED = 5
# The library describes every fault, at about 8 µs each, and keeps the interpreter until it is done.
MOST_EXAMINED = 50_000


class Misfit(NamedTuple):
    place: str  # A dotted path. Empty for the arguments as a whole.
    reason: str


def of(arguments: dict[str, Any], validator: Validator, schema: dict[str, Any]) -> list[Misfit]:
    """The first few. Of a long argument, it only tells what that should be."""
    if validator.is_valid(arguments):
        return []
    short, room = {}, MOST_EXAMINED
    long: list[str] = []
    for name, value in arguments.items():
        weight = slices.weight([name, value]) if type(value) is not str else _text_weight(name, value)
        if weight <= room:
            short[name], room = value, room - weight
        elif len(long) < MOST_NAMED:
            long.append(name)
        else:
            break
    errors = (error for error in validator.iter_errors(short) if not long or _stands(error, arguments))
    if found := [_described(error) for error in islice(errors, MOST_NAMED)]:
        return found
    return [_unexamined(name, schema) for name in long]


def _text_weight(name: str, text: str) -> int:
    """A text has few faults, however long it is."""
    return slices.weight([name, ""]) + len(text) // 20


def _stands(error: ValidationError, arguments: dict[str, Any]) -> bool:
    """Whether it is a fault even with the long arguments put back."""
    if isinstance(error.kind, ValidationErrorKind.Required) and not error.instance_path:
        return error.kind.property not in arguments
    return bool(error.instance_path) or isinstance(error.kind, ValidationErrorKind.AdditionalProperties)


def _described(error: ValidationError) -> Misfit:
    # A message starts with the value, which may be long, and ends with the rule that it broke.
    reason = text if len(text := error.message) < 300 else f"{text[:100]}…{text[-180:]}"
    return Misfit(".".join(map(str, error.instance_path)), reason)


def _unexamined(name: str, schema: dict[str, Any]) -> Misfit:
    wanted = schema.get("properties", {}).get(name, schema)
    if isinstance(wanted, dict):
        wanted = {key: rule for key, rule in wanted.items() if key != "description"}
    return Misfit(name[:80], f"this long value must fit the schema {orjson.dumps(wanted).decode()[:300]}")
