"""JSON from outside, read in exactly one way or refused."""

import json
import math
from collections import Counter
from typing import Any

import orjson

from postern.errors import Invalid

MAX_DEPTH = 64


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) != len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key[:80]!r} appears twice in one object")
    return value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number


_decode = json.JSONDecoder(object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite).decode


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def parse(data: bytes, what: str = "The body") -> Any:
    """Parses JSON that every other parser would read the same way."""
    try:
        value = _decode(data.decode("utf-8-sig"))
        if data.count(b"{") + data.count(b"[") > MAX_DEPTH and _too_deep(value):
            raise RecursionError
        orjson.dumps(value)  # Refuses lone surrogates and integers past 64 bits.
    except RecursionError:
        raise Invalid(f"{what} nests JSON more than {MAX_DEPTH} levels deep.") from None
    except (ValueError, TypeError) as error:
        raise Invalid(f"{what} is not valid JSON: {error}.") from None
    return value


def canonical(value: Any) -> bytes:
    """The same bytes for the same value, whatever the order of its keys."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
