"""Other credentials that a service puts in an ordinary record, which a read must not hand out."""

import re
from collections.abc import AsyncGenerator, AsyncIterable, Collection
from typing import Any

from postern import slices
from postern.connections.network.scrub import PLACEHOLDER
from postern.connections.request import Reply, StreamedReply
from postern.runtime import loop

_REPLACEMENT = rb"\1" + PLACEHOLDER.encode()
_HELD = 256  # Longer than a key and the placeholder.


class Withheld:
    """Finds each key in JSON, in JSON that is inside a string, and among a link's parameters."""

    def __init__(self, keys: Collection[str]) -> None:
        names = "|".join(map(re.escape, sorted(keys)))
        self._values = re.compile(rf'((?:{names})(?:\\?"\s*:\s*\\?"|=))[^"\\&\s]+'.encode())

    async def take_from(self, reply: Reply | StreamedReply) -> None:
        if not reply.headers.get("content-type", "").startswith("application/json"):
            return
        reply.headers.popall("content-length", None)
        if isinstance(reply, Reply):
            reply.body = await loop.by_size(len(reply.body), self._whole, reply.body)
        else:
            reply.chunks = self._stream(reply.chunks)

    def without(self, value: Any) -> Any:
        return slices.loads(self._whole(slices.dumps(value)))

    def _whole(self, data: bytes) -> bytes:
        pieces, held = [], b""
        for chunk in slices.cut(data):
            piece, held = self._split(held + chunk)
            pieces.append(piece)
        return b"".join([*pieces, held])

    async def _stream(self, chunks: AsyncIterable[bytes]) -> AsyncGenerator[bytes, None]:
        held = b""
        async for chunk in chunks:
            piece, held = self._split(held + chunk)
            yield piece
        yield held

    def _split(self, data: bytes) -> tuple[bytes, bytes]:
        """A value that a chunk cuts short is replaced, and then again together with its rest."""
        data = self._values.sub(_REPLACEMENT, data)
        return data[:-_HELD], data[-_HELD:]
