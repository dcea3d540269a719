"""The HTTP parser of both ports."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD = 512 * 1024  # More than one read, whose start may be the body of the request before.
MAX_HEADERS = 256


class BoundedHead(HttpToolsProtocol):
    """Uvicorn's own keeps a request's line and headers in memory however long they grow."""

    _head_bytes = 0

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.scope is None or "path" in self.scope:  # It has a path once the head is whole.
            self._head_bytes = 0
            return
        self._head_bytes += len(data)
        if self._head_bytes > MAX_HEAD and not self.transport.is_closing():
            self.send_400_response("The request's headers are too long. Nothing was sent.")

    def on_headers_complete(self) -> None:
        if len(self.headers) > MAX_HEADERS:
            raise ValueError  # The parser then answers 400.
        super().on_headers_complete()
