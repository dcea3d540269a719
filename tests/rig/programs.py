"""Finding, starting and stopping other programs."""

import atexit
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

_ports_given = set()


def eventually(check, timeout=20, interval=0.03):
    """Returns the first true value of `check()`. Until the time is up, a failed assertion counts as false."""
    deadline = time.monotonic() + timeout
    while True:
        late = time.monotonic() > deadline
        try:
            if value := check():
                return value
        except AssertionError:
            if late:
                raise
        assert not late, f"{check} was still false after {timeout} s"
        time.sleep(interval)


def require(program):
    """The program's path. Without it, the test is skipped."""
    postgresql = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    path = os.pathsep.join([*os.get_exec_path(), *postgresql])
    return shutil.which(program, path=path) or pytest.skip(f"{program} is not installed")


def npm_package(name):
    """The folder of a package that tests/package.json pins."""
    require("node")
    folder = ROOT / "tests/node_modules" / name
    return folder if folder.is_dir() else pytest.skip(f"{name} is not installed: run `npm ci` in tests/")


def free_port():
    """From below the range that the system hands out, so that no other socket takes it meanwhile."""
    # Each of xdist's processes has ports of its own, since a port is often given long before it is bound.
    share = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    shares = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    while True:
        port = random.SystemRandom().randrange(10_000 + share % shares, 32_000, shares)
        with socket.socket() as sock:
            try:
                sock.bind(("127.0.0.1", port))
            except OSError:
                continue
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def listening(port):
    with socket.socket() as sock:
        return sock.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """A server that can be stopped, killed and started again. `ready()` says whether it serves."""

    stop_signal = signal.SIGTERM
    kill_signal = signal.SIGKILL

    def __init__(self, command, log, ready, **options):
        self.command = [str(part) for part in command]
        self.log = Path(log)
        self.ready = ready
        self.options = options
        self.popen = None
        atexit.register(self.stop)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def pid(self):
        return self.popen.pid

    @property
    def running(self):
        return self.popen is not None and self.popen.poll() is None

    def output(self):
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    def launch(self):
        assert not self.running
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )
        return self

    def wait_until_ready(self):
        try:
            eventually(lambda: not self.running or self.ready(), timeout=90)
        except AssertionError:
            self.stop()
        assert self.running, f"{' '.join(self.command)} did not start:\n{self.output()[-6000:]}"
        return self

    def start(self):
        return self.launch().wait_until_ready()

    def stop(self):
        """Returns the exit status."""
        return self._end(self.stop_signal)

    def kill(self):
        return self._end(self.kill_signal)

    def _end(self, number):
        if self.popen is None:
            return None
        self.popen.send_signal(number)
        try:
            return self.popen.wait(60)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            raise
