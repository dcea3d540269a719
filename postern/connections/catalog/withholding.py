"""Other credentials that a service puts in an ordinary record, which a read must not hand out."""

import re
from collections.abc import AsyncGenerator, AsyncIterable, Collection
from typing import Any

import orjson

from postern.connections.network.scrub import PLACEHOLDER
from postern.connections.request import Reply, StreamedReply

_REPLACEMENT = rb"\1" + PLACEHOLDER.encode()
_HELD = 256  # Longer than a key and the placeholder.


class Withheld:
    """Finds each key in JSON, in JSON that is inside a string, and among a link's parameters."""

    def __init__(self, keys: Collection[str]) -> None:
        names = "|".join(map(re.escape, sorted(keys)))
        self._values = re.compile(rf'((?:{names})(?:\\?"\s*:\s*\\?"|=))[^"\\&\s]+'.encode())

    def take_from(self, reply: Reply | StreamedReply) -> None:
        if not reply.headers.get("content-type", "").startswith("application/json"):
            return
        reply.headers.popall("content-length", None)
        if isinstance(reply, Reply):
            reply.body = self._values.sub(_REPLACEMENT, reply.body)
        else:
            reply.chunks = self._stream(reply.chunks)

    def without(self, value: Any) -> Any:
        return orjson.loads(self._values.sub(_REPLACEMENT, orjson.dumps(value)))

    async def _stream(self, chunks: AsyncIterable[bytes]) -> AsyncGenerator[bytes, None]:
        """A value that a chunk cuts short is replaced, and then again together with its rest."""
        held = b""
        async for chunk in chunks:
            data = self._values.sub(_REPLACEMENT, held + chunk)
            held = data[-_HELD:]
            yield data[:-_HELD]
        yield held
