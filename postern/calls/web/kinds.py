"""One request to the web, raw or as a page of text."""

from email.message import Message
from math import ceil
from typing import Any
from urllib.parse import urljoin

from postern.calls import sending
from postern.calls.call import Progress, RawAsk
from postern.calls.kinds.operation import OperationCall
from postern.calls.recording.record import Record
from postern.calls.web import extracting
from postern.connections.catalog import screening
from postern.connections.network import urls
from postern.connections.request import Reply, Request, StreamedReply
from postern.errors import Invalid, ServiceFailed

PAGE_CHARACTERS = 20_000
MAX_HTML = 8 * 1024 * 1024
_REDIRECTS = (301, 302, 303, 307, 308)
_TEXT_ENDINGS = ("json", "xml", "javascript", "yaml", "toml", "x-sh")


def request_for(raw: RawAsk) -> Request:
    """The ask's `path` is a whole URL."""
    headers = screening.passed_headers(raw.headers, screening.PASSED_HEADERS)
    request = Request(raw.method, *urls.split(raw.path), headers, raw.body)
    request.access = "read" if raw.method in ("GET", "HEAD") else "write"
    screening.screen(request, screening.OVERRIDE_PARAMETERS)
    return request


def redirect_of(url: str, reply: Reply | StreamedReply) -> str | None:
    if reply.status not in _REDIRECTS or not (location := reply.headers.get("location")):
        return None
    try:
        return urljoin(url, location.strip())
    except ValueError:
        raise ServiceFailed("The page redirects to something that is not a URL.") from None


class FetchCall(OperationCall):
    """Its result is the page's text, or {"redirect": url}."""

    __slots__ = ()

    async def carry_out(self, record: Record, progress: Progress | None, *, may_stream: bool) -> Any:
        [request] = self.requests
        reply = await sending.send(self.connection, record, request)
        if redirect := redirect_of(request.url, reply):
            return {"redirect": redirect}
        if reply.status >= 300:
            raise ServiceFailed(f"{request.host} answered {reply.status}.", service_status=reply.status)
        text = await _text(reply, request.url)
        page, pages = self.plan.arguments["page"], max(1, ceil(len(text) / PAGE_CHARACTERS))
        if page > pages:
            raise Invalid(f"There is no page {page}: the text has {pages}.", code="invalid_arguments")
        if page < pages:
            record.detail = (record.detail or {}) | {"next": {"page": page + 1}}
        return text[(page - 1) * PAGE_CHARACTERS : page * PAGE_CHARACTERS]


async def _text(reply: Reply, url: str) -> str:
    header = Message()
    header["content-type"] = reply.headers.get("content-type", "")
    media_type, charset = header.get_content_type(), header.get_content_charset()
    if media_type in ("text/html", "application/xhtml+xml"):
        if len(reply.body) > MAX_HTML:
            raise ServiceFailed(
                f"The page is over {MAX_HTML >> 20} MiB of HTML, too large to turn into text."
            )
        # With no charset in the header, the extractor reads the page's own.
        return await extracting.readable(_decoded(reply.body, charset) if charset else reply.body, url)
    if media_type.startswith("text/") or media_type.endswith(_TEXT_ENDINGS):
        text = _decoded(reply.body, charset or "utf-8-sig")
        if "\0" not in text:
            return text
    raise ServiceFailed(
        f"This is a binary file ({media_type}, {len(reply.body):,} bytes), which cannot be given as text. "
        "A program can download it from the gateway's /web?url=… instead.",
        code="not_text",
    )


def _decoded(body: bytes, charset: str) -> str:
    try:
        return body.decode(charset, errors="replace").encode(errors="replace").decode()
    except (LookupError, ValueError):
        raise ServiceFailed(f"The page is in an unknown character set, {charset[:40]!r}.") from None
