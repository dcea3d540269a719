"""Runs the web process and the workers as forks of this one, and replaces any that dies."""

import gc
import http.client
import logging
import multiprocessing
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.process import BaseProcess

from django.db import connections

from postern.errors import Unavailable
from postern.runtime import lease, sockets

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}
STOP_SECONDS = 90
RESTART_SECONDS = 1  # The least time between two starts of one child.

log = logging.getLogger(__name__)


@dataclass
class _Child:
    name: str
    serve: Callable[[socket.socket], None]
    sock: socket.socket
    process: BaseProcess | None = None
    started_at: float = 0.0


class Supervisor:
    """It starts no thread, so that it can fork safely. Leaving its `with` block stops the children."""

    def __init__(self, listening: list[socket.socket]) -> None:
        self._listening = listening
        self._children: list[_Child] = []
        self._signals = 0
        # Nothing is written to it: a child reads the end of the file when this process is gone.
        self._lifeline, self._held_end = os.pipe()

    def __enter__(self) -> "Supervisor":
        for number in STOP_SIGNALS:
            signal.signal(number, self._count_signal)
        return self

    def __exit__(self, *_: object) -> None:
        for sock in self._listening:
            sock.close()
        running = [child.process for child in self._children if child.process]
        for process in running:
            process.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        while any(process.is_alive() for process in running):
            if self._signals > 1 or time.monotonic() > deadline:
                for process in running:
                    process.kill()
            time.sleep(0.02)
        for process in running:
            if process.exitcode and process.pid:
                lease.drop(process.pid)

    def start(self, name: str, serve: Callable[[socket.socket], None], sock: socket.socket) -> None:
        self._children.append(child := _Child(name, serve, sock))
        self._fork(child)

    def wait_until_ready(self) -> bool:
        """False if told to stop first."""
        waiting = {sock.getsockname()[:2] for sock in self._listening}
        while waiting and not self._signals:
            time.sleep(0.02)
            waiting = {place for place in waiting if not _healthy(sockets.address(*place))}
            for child in self._children:
                if child.process and not child.process.is_alive() and not self._signals:
                    raise Unavailable(f"The {child.name} process did not start. The lines above say why.")
        return not self._signals

    def watch(self) -> None:
        """Returns when told to stop."""
        while not self._signals:
            for child in self._children:
                self._revive(child)
            time.sleep(0.1)

    def _count_signal(self, number: int, _: object) -> None:
        # Only a second Ctrl-C cuts the drain short: `make` and `timeout` pass on a SIGTERM that we also get.
        self._signals = self._signals + 1 if number == signal.SIGINT else max(self._signals, 1)

    def _revive(self, child: _Child) -> None:
        if (process := child.process) and process.pid and not process.is_alive():
            child.process = None
            lease.drop(process.pid)
            log.warning("The %s process %d ended (%s).", child.name, process.pid, process.exitcode)
        if not child.process and not self._signals and time.monotonic() > child.started_at + RESTART_SECONDS:
            self._fork(child)

    def _fork(self, child: _Child) -> None:
        connections.close_all()
        gc.freeze()  # Or the collector would touch, and so copy, all the memory that the children share.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            process = multiprocessing.get_context("fork").Process(target=self._run, args=[child])
            process.start()
            child.process, child.started_at = process, time.monotonic()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        log.debug("Started the %s process %d.", child.name, process.pid)

    def _run(self, child: _Child) -> None:
        os.close(self._held_end)
        for sock in self._listening:
            if sock is not child.sock:
                sock.close()
        threading.Thread(target=self._end_with_supervisor, name="lifeline", daemon=True).start()
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        child.serve(child.sock)

    def _end_with_supervisor(self) -> None:
        os.read(self._lifeline, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os._exit(1)


def _healthy(address: str) -> bool:
    connection = http.client.HTTPConnection(address, timeout=0.5)
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
