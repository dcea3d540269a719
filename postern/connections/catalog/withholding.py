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
        self._keys = re.compile(names.encode())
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
        """Keys are searched for a slice at a time. What follows one is read however long it is."""
        pieces, done, place = [], 0, 0
        while place < len(data):
            if not (key := self._keys.search(data, place, place + slices.SLICE + _HELD)):
                place += slices.SLICE
            elif found := self._values.match(data, key.start()):
                pieces += [data[done : found.start()], found.expand(_REPLACEMENT)]
                done = place = found.end()
            else:
                place = key.start() + 1
        return b"".join([*pieces, data[done:]])

    async def _stream(self, chunks: AsyncIterable[bytes]) -> AsyncGenerator[bytes, None]:
        """A value that a chunk cuts short is replaced, and then again together with its rest."""
        held = b""
        async for chunk in chunks:
            data = self._values.sub(_REPLACEMENT, held + chunk)
            held = data[-_HELD:]
            yield data[:-_HELD]
        yield held
