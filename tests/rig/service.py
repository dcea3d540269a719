"""A fake of an outside service, on loopback, that records what it receives."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl


@dataclass
class Received:
    """`target`, `path` and `query` are as sent, still encoded. `headers` ignores case."""

    method: str
    target: str
    path: str
    query: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def params(self):
        return dict(parse_qsl(self.query, keep_blank_values=True))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))


@dataclass
class Reply:
    """`body` is bytes, text, or an iterable of chunks, each of which is sent as it is made."""

    json: Any = None
    body: Any = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Service(ThreadingHTTPServer):
    """Answers 404 unless told otherwise. A method or a path may be `*`, and the newest rule wins."""

    request_queue_size = 1024

    def __init__(self, host="127.0.0.1", port=0):
        super().__init__((host, port), _Handler)
        self.port = self.server_address[1]
        self.url = f"http://{host}:{self.port}"
        self.requests = []
        self._rules = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reply(self, method, path, **reply):
        self.handle(method, path, lambda _: Reply(**reply))

    def handle(self, method, path, function):
        """`function(request)` returns a Reply or a value to send as JSON. To hang up, it raises OSError."""
        self._rules.insert(0, (method, path, function))

    def answer(self, request):
        self.requests.append(request)
        for method, path, function in self._rules:
            if method in ("*", request.method) and path in ("*", request.path):
                answer = function(request)
                return answer if isinstance(answer, Reply) else Reply(json=answer)
        return Reply(json={"message": "Not Found"}, status=404)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass

    def _exchange(self):
        target = self.requestline.split()[1]  # `self.path` has had its leading slashes merged.
        path, _, query = target.partition("?")
        self._send(
            self.server.answer(Received(self.command, target, path, query, self.headers, self._body()))
        )

    do_DELETE = do_GET = do_HEAD = do_OPTIONS = do_PATCH = do_POST = do_PUT = _exchange

    def _body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = bytearray()
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return bytes(body)

    def _send(self, reply):
        body = reply.body if reply.json is None else json.dumps(reply.json)
        whole = isinstance(body, bytes | str)
        chunks = (part.encode() if isinstance(part, str) else part for part in ([body] if whole else body))
        headers = {} if reply.json is None else {"content-type": "application/json"}
        if whole:
            chunks = list(chunks)
            headers["content-length"] = len(chunks[0])
        else:
            headers["transfer-encoding"] = "chunked"
        self.send_response(reply.status)
        for name, value in (headers | {name.lower(): value for name, value in reply.headers.items()}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD" or reply.status in (204, 304):
            return
        for chunk in filter(None, chunks):
            self.wfile.write(chunk if whole else b"%x\r\n%b\r\n" % (len(chunk), chunk))
        if not whole:
            self.wfile.write(b"0\r\n\r\n")
