"""A value as JSON inside a string. It is ASCII, so it also fits in a header."""

from json import dumps
from typing import Any


def convert(value: Any) -> str:
    return dumps(value, separators=(",", ":"))
