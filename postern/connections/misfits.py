"""Says where and why arguments do not fit their JSON Schema.

The library describes every fault, at about 8 µs each, and keeps the interpreter until it is done. So the
longer the arguments are, the less it is asked.
"""

from itertools import islice
from typing import Any, NamedTuple

import orjson
from jsonschema_rs import ValidationError, ValidationErrorKind, Validator

from postern import slices
from postern.runtime import loop

MOST_NAMED = 5
# Weights, of about 2,000 and 16,000 values. Up to the first, several faults are named; up to the second, one.
SHORT, MOST_EXAMINED = 50_000, 400_000


class Misfit(NamedTuple):
    place: str  # A dotted path. Empty for the arguments as a whole.
    reason: str

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}" if self.place else self.reason


def of(arguments: dict[str, Any], validator: Validator, schema: dict[str, Any]) -> list[Misfit]:
    if validator.is_valid(arguments):
        return []
    if slices.weight(arguments) > SHORT // 10:
        loop.slow_ahead()
    short, long = _split(arguments, SHORT)
    if long and not _split(arguments, MOST_EXAMINED)[1]:
        try:
            validator.validate(arguments)
        except ValidationError as error:
            return [_described(error)]
    errors = (error for error in validator.iter_errors(short) if not long or _stands(error, arguments))
    return [_described(error) for error in islice(errors, MOST_NAMED)] or [_unexamined(long, schema)]


def _split(arguments: dict[str, Any], room: int) -> tuple[dict[str, Any], list[str]]:
    """Those that fit in the room, and the names of the first few that do not."""
    fitting: dict[str, Any] = {}
    others: list[str] = []
    for name, value in arguments.items():
        # A text has few faults, however long it is.
        weight = slices.weight([name]) + (len(value) // 20 if type(value) is str else slices.weight(value))
        if weight <= room:
            fitting[name], room = value, room - weight
        elif len(others) < MOST_NAMED:
            others.append(name)
        else:
            break
    return fitting, others


def _stands(error: ValidationError, arguments: dict[str, Any]) -> bool:
    """Whether it is a fault even with the long arguments put back."""
    if isinstance(error.kind, ValidationErrorKind.Required) and not error.instance_path:
        return error.kind.property not in arguments
    return bool(error.instance_path) or isinstance(error.kind, ValidationErrorKind.AdditionalProperties)


def _described(error: ValidationError) -> Misfit:
    # A message starts with the value, which may be long, and ends with the rule that it broke.
    reason = text if len(text := error.message) < 300 else f"{text[:100]}…{text[-180:]}"
    return Misfit(".".join(map(str, error.instance_path)), reason)


def _unexamined(names: list[str], schema: dict[str, Any]) -> Misfit:
    wanted = {name[:80]: schema.get("properties", {}).get(name, {}) for name in names}
    return Misfit(
        "",
        "The arguments do not fit the tool's schema, and are too long for Postern to say where. It has not "
        f"looked into these, shown with their schemas: {orjson.dumps(wanted).decode()[:600]}",
    )
