"""Points a service's links to itself at the gateway, so that its SDK can follow them."""

import re
from collections.abc import AsyncGenerator, AsyncIterable
from functools import lru_cache

# Only the value of a key that names a link: the same address in an issue's text is left as it is.
_LINK_KEY = re.compile(
    rb'(?<!\\)"[\w.@-]{0,48}?(?:url|uri|link|href|next|prev|previous|first|last|self|_page)"\s{0,8}:\s{0,8}"\Z',
    re.IGNORECASE,
)
_MOST_HELD_BACK = 8192


class Links:
    def __init__(self, service: str, gateway: str) -> None:
        self._gateway = gateway
        self._in_header = re.compile(rf"(^|<){re.escape(service)}(?=[/?>]|$)")
        slashes_escaped_or_not = re.escape(service).replace("/", r"\\?/")
        self._in_body = re.compile(rf'{slashes_escaped_or_not}(?=[\\/?"{{])'.encode())
        self._base_path = "/" + service.split("/", 3)[3] if service.count("/") > 2 else ""

    def header(self, value: str) -> str:
        if value.startswith(f"{self._base_path}/") and not value.startswith("//"):
            return self._gateway + value.removeprefix(self._base_path)
        return self._in_header.sub(lambda match: match[1] + self._gateway, value)

    def body(self, body: bytes) -> bytes:
        def replacement(match: re.Match[bytes]) -> bytes:
            is_link = _LINK_KEY.search(body, max(0, match.start() - 80), match.start())
            return self._gateway.encode() if is_link else match[0]

        return self._in_body.sub(replacement, body)

    async def stream(self, chunks: AsyncIterable[bytes]) -> AsyncGenerator[bytes, None]:
        """Holds back only what follows the last sign that cannot be inside a key and its link's start."""
        tail = b""
        async for chunk in chunks:
            text = tail + chunk
            cut = max(text.rfind(b","), text.rfind(b"}"), text.rfind(b"\n")) + 1
            cut = cut if len(text) - cut < _MOST_HELD_BACK else len(text)
            tail = text[cut:]
            yield self.body(text[:cut])
        yield self.body(tail)


between = lru_cache(maxsize=1024)(Links)
