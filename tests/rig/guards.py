"""Rules for the whole test run: loopback only, no secret in a reply, and in CI no skips."""

import os
import signal
import socket
import sys
from ipaddress import ip_address

import pytest

from tests.rig import clients
from tests.rig.programs import ROOT

SPECIFICATIONS = ROOT.parent / "shared/reference/specs"

_refused = []


def _address(host):
    try:
        address = ip_address(host.decode() if isinstance(host, bytes) else host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def loopback_only(event, arguments):
    """An audit hook. It sees Python's sockets, but not those of libuv or libpq."""
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
        if host != "localhost" and not getattr(_address(host), "is_loopback", False):
            _refused.append(host)
            raise PermissionError(f"Tests may reach loopback only, not {host}.")
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
        if host not in (None, "", "localhost", b"localhost") and not _address(host):
            raise socket.gaierror(socket.EAI_NONAME, f"Tests may not look up {host}.")


def pytest_configure():
    sys.addaudithook(loopback_only)
    # As Ctrl-C does, so that a run that is cut short still stops its servers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _nothing_escaped():
    yield
    dialled = [_refused.pop() for _ in range(len(_refused))]
    assert not dialled, "The test tried to reach beyond loopback."
    clients.check_replies()


def _forbid_skip(report):
    if os.environ.get("POSTERN_TEST_NO_SKIPS") == "1" and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        # The providers' API specifications are not ours to ship, so they alone may be missing.
        if SPECIFICATIONS.is_dir() or not ("specs" in reason or "specification" in reason):
            report.outcome = "failed"
            report.longrepr = f"{reason} (POSTERN_TEST_NO_SKIPS forbids skips)"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))
