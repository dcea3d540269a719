"""The web process: Django on a fixed pool of threads, each of which keeps its database connection."""

import io
import signal
import socket
from collections.abc import Callable
from typing import Any

import uvicorn
from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

THREADS = 16
DRAIN_SECONDS = 30


def serve(sock: socket.socket) -> None:
    """Serves until SIGTERM or SIGINT, then finishes the requests in flight."""
    application = _with_chunked_bodies(get_wsgi_application())
    get_resolver().check()  # Imports the views now, and not during the first request.
    server = uvicorn.Server(
        uvicorn.Config(
            WSGIMiddleware(application, workers=THREADS),  # type: ignore[arg-type]
            access_log=False,
            lifespan="off",
            log_config=None,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=DRAIN_SECONDS,
            timeout_keep_alive=75,  # Longer than proxies keep an idle connection.
            ws="none",
        )
    )
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, server.handle_exit)
    server.run([sock])


def _with_chunked_bodies(django: Callable[..., Any]) -> Callable[..., Any]:
    """Django reads a body of undeclared length as empty."""

    def application(environ: dict[str, Any], start_response: Any) -> Any:
        if "HTTP_TRANSFER_ENCODING" in environ:
            body = environ["wsgi.input"].read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
            environ |= {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
        return django(environ, start_response)

    return application
