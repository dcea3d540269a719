"""Reads long JSON by handing its parser one run of whole values at a time."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import orjson

from postern.slices import freeing
from postern.slices.steps import LONG, SLICE, is_slicing

Parse = Callable[[bytes], Any]

_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
# The two halves of an escaped character stay together.
_CHARACTERS = re.compile(
    rb'(?:[^"\\]++|\\[^u]|\\u[dD][89abAB]..(?:\\u[dD][c-fC-F]..|(?=.{6}))|\\u(?![dD][89abAB])....)*+',
    re.DOTALL,
)
_SCALAR = re.compile(rb"[^,:\]}]*")
_SPACE = re.compile(rb"[ \t\n\r]*")
_CLOSING = {b"[": b"]", b"{": b"}"}


def loads(data: bytes, parse: Parse = orjson.loads) -> Any:
    if len(data) > LONG and is_slicing():
        # What to make of a mistake, or of a repeated key, is the parser's to say.
        with suppress(ValueError, RecursionError):
            return _Reader(data, parse).whole()
    return parse(data)


@cache
def _members() -> re.Pattern[bytes]:
    """Members of a list or an object, each with its comma. The parser checks what is inside them."""
    nested = _STRING
    for _ in range(64):
        nested = rb'%b|[\[{][^"\[\]{}]*+(?:(?:%b)[^"\[\]{}]*+)*+[\]}]' % (_STRING, nested)
    return re.compile(rb'(?:[^"\[\]{},]*+(?:(?:%b)[^"\[\]{},]*+)*+,)*+' % nested)


class _Reader:
    def __init__(self, data: bytes, parse: Parse) -> None:
        self._data, self._parse, self._at = data, parse, 0

    def whole(self) -> Any:
        value = self._value()
        self._expect(b"")
        return value

    def _value(self) -> Any:
        if (first := self._peek()) == b'"':
            return self._string()
        return self._container(first) if first in _CLOSING else self._parse(self._take(_SCALAR))

    def _container(self, opening: bytes) -> Any:
        closing = _CLOSING[opening]
        whole = self._parse(self._expect(opening) + closing)
        if self._peek() == closing:
            self._expect(closing)
            return whole
        began = self._at
        while True:
            if run := self._take(_members()):
                _add(whole, self._parse(opening + run[:-1] + closing))
                continue
            # This member is long, or the last.
            _add(whole, [self._value()] if opening == b"[" else {self._key(): self._value()})
            if self._expect(b",", closing) == closing:
                return freeing.gradually(whole) if self._at - began > SLICE else whole

    def _key(self) -> str:
        key = self._string()
        self._expect(b":")
        return key

    def _string(self) -> str:
        self._expect(b'"')
        pieces = []
        while text := self._take(_CHARACTERS):
            pieces.append(self._parse(b'"%b"' % text))
        if not self._data.startswith(b'"', self._at):
            raise ValueError
        self._at += 1
        return "".join(pieces)

    def _take(self, pattern: re.Pattern[bytes]) -> bytes:
        """As much as matches of the next slice, which does not end inside a character."""
        end = self._at + SLICE
        while self._at < end < len(self._data) and self._data[end] & 0xC0 == 0x80:
            end -= 1
        taken = match[0] if (match := pattern.match(self._data, self._at, end)) else b""
        self._at += len(taken)
        return taken

    def _peek(self) -> bytes:
        while self._take(_SPACE):
            pass
        return self._data[self._at : self._at + 1]

    def _expect(self, *marks: bytes) -> bytes:
        if (mark := self._peek()) not in marks:
            raise ValueError
        self._at += 1
        return mark


def _add(whole: Any, members: Any) -> None:
    count = len(whole) + len(members)
    (whole.extend if isinstance(whole, list) else whole.update)(members)
    if not members or len(whole) != count:  # A stray comma, or a repeated key.
        raise ValueError
