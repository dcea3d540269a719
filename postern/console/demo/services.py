"""Just enough of Slack and GitHub for the demo's agent, in memory."""

import json
import socket
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

CHANNEL = "C0SUPPORT"
REPOSITORY = {"owner": "example", "repo": "shop"}

_ISSUES_PATH = "/repos/example/shop/issues"
_messages = [
    {"ts": "1700000300.000100", "user": "U0SALES", "text": "Invoice PDFs show the wrong currency sign."},
    {"ts": "1700000000.000100", "user": "U0ONCALL", "text": "Is checkout still timing out for customers?"},
]
_issues = [{"number": 1, "title": "Checkout times out under load", "state": "closed"}]


def serve(sock: socket.socket) -> None:
    server = ThreadingHTTPServer(sock.getsockname(), _Handler, bind_and_activate=False)
    server.socket = sock
    server.serve_forever()


def _slack(path: str, body: dict[str, Any]) -> dict[str, Any]:
    match path:
        case "/auth.test":
            return {"ok": True, "user": "support-agent", "team": "Demo"}
        case "/conversations.list":
            return {"ok": True, "channels": [{"id": CHANNEL, "name": "support", "is_member": True}]}
        case "/conversations.history":
            return {"ok": True, "messages": _messages}
        case "/chat.postMessage":
            _messages.insert(0, message := {"ts": f"{time.time():.6f}", "text": body.get("text", "")})
            _show("Slack received a message", message["text"])
            return {"ok": True, "channel": CHANNEL, "ts": message["ts"]}
    return {"ok": False, "error": "not_part_of_the_demo"}


def _github(method: str, path: str, body: dict[str, Any]) -> tuple[int, Any]:
    if (method, path) == ("GET", "/user"):
        return 200, {"login": "support-agent"}
    if (method, path) == ("GET", _ISSUES_PATH):
        return 200, _issues
    if (method, path) == ("POST", _ISSUES_PATH):
        _issues.append(issue := {"number": len(_issues) + 1, "title": body.get("title"), "state": "open"})
        _show("GitHub received an issue", issue["title"])
        return 201, issue | {"html_url": f"https://github.example/example/shop/issues/{issue['number']}"}
    return 404, {"message": "This is not part of the demo."}


def _show(what: str, text: object) -> None:
    sys.stdout.write(f"The fake {what}: {text!r}\n")
    sys.stdout.flush()


class _Handler(BaseHTTPRequestHandler):
    def _answer(self) -> None:
        service, _, path = self.path.partition("?")[0][1:].partition("/")
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(sent) if sent.startswith(b"{") else {}
        if service == "slack":
            status, answer = 200, _slack(f"/{path}", body)
        else:
            status, answer = _github(self.command, f"/{path}", body)
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_DELETE = do_GET = do_PATCH = do_POST = do_PUT = _answer

    def log_message(self, *_: Any) -> None:
        """The console's Activity page shows every request."""
