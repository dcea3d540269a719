"""Where work is sliced, and into what."""

from base64 import b64decode, b64encode
from codecs import iterdecode
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, AnyStr, TypeVar

T = TypeVar("T")

SLICE = 48 * 1024  # Half a millisecond of parsing. Base64 needs a multiple of 12.
LONG = 16 * SLICE  # Less is done in one step, which is two or three times as fast.

_slicing = ContextVar("slicing", default=False)
is_slicing = _slicing.get


def run(function: Callable[..., T], *args: Any) -> T:
    """For a worker's threads. Anywhere else, nobody would get a turn between the slices."""
    token = _slicing.set(True)
    try:
        return function(*args)
    finally:
        _slicing.reset(token)


def cut(data: AnyStr) -> Iterator[AnyStr]:
    return (data[start : start + SLICE] for start in range(0, len(data), SLICE))


def decoded(data: bytes) -> Iterator[str]:
    return iterdecode(cut(data), "utf-8")


def to_base64(data: bytes) -> bytes:
    return b"".join(map(b64encode, cut(data)))  # A long join of bytes lets go of the interpreter.


def from_base64(text: str) -> bytes:
    return b"".join(map(b64decode, cut(text)))
