"""Inflates and scrubs a reply's body a slice at a time, so that memory stays flat and other calls go on."""

import asyncio
import zlib
from collections.abc import AsyncGenerator, AsyncIterable

from multidict import MultiMapping

from postern.connections.network.scrub import Scrubber
from postern.runtime import loop, shares

MAX_REPLY = 32 * 1024 * 1024
SLICE = 64 * 1024

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class Unreadable(Exception):
    """A reply that cannot be passed on. The text ends the sentence "Its reply …"."""


def is_compressed(headers: MultiMapping[str]) -> bool:
    """What we cannot inflate, we cannot scrub, so it is refused."""
    named = [*headers.getall("content-encoding", ()), *headers.getall("transfer-encoding", ())]
    applied = " ".join(named).lower().replace(",", " ").split()
    applied = [name for name in applied if name not in ("identity", "chunked")]
    if applied not in ([], ["gzip"], ["x-gzip"], ["deflate"]):
        raise Unreadable("is in an encoding that Postern did not ask for and cannot check for credentials")
    return bool(applied)


async def inflated(chunks: AsyncIterable[bytes]) -> AsyncGenerator[bytes, None]:
    inflater = None
    async for data in chunks:
        more = True
        while more:
            if inflater is None or inflater.eof:  # A gzip body may have several members.
                inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
            try:
                piece = inflater.decompress(data, SLICE)
            except zlib.error:
                raise Unreadable("is not the compressed data that it claims to be") from None
            data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            more = bool(data) or (len(piece) == SLICE and not inflater.eof)
            if piece:
                yield piece
            if more:
                await asyncio.sleep(0)
    if inflater and not inflater.eof:
        raise Unreadable("was cut off")


async def scrubbed(chunks: AsyncIterable[bytes], scrubber: Scrubber) -> AsyncGenerator[bytes, None]:
    stream = scrubber.stream()
    async for chunk in chunks:
        if clean := await loop.by_size(0, stream.feed, chunk):  # Its length says little about its cost.
            yield clean
    if tail := stream.end():
        yield tail


async def gathered(chunks: AsyncIterable[bytes]) -> list[bytes]:
    pieces, size = [], 0
    async for chunk in chunks:
        size += len(chunk)
        check_size(size)
        await shares.make_room(size)
        pieces.append(chunk)
    return pieces


def check_size(size: int) -> None:
    if size > MAX_REPLY:
        raise Unreadable(f"is larger than the limit of {MAX_REPLY // 2**20} MiB (raw HTTP has no such limit)")
