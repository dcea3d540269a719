"""Lets a Postern under test dial only its Redis and STUB_DIALER_PORTS on loopback, and resolve no name."""

import os
import socket
import sys
from urllib.parse import urlsplit

import uvloop

ALLOWED = {("127.0.0.1", int(port)) for port in os.environ["STUB_DIALER_PORTS"].split()}
ALLOWED.add(("127.0.0.1", urlsplit(os.environ["POSTERN_REDIS_URL"]).port))


def check_address(address):
    if not isinstance(address, tuple) or address[:2] not in ALLOWED:
        raise ConnectionRefusedError(111, "The stub dialer refused it.")


def audit(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg") and arguments[1] is not None:
        check_address(arguments[1])
    elif event.startswith(("socket.getaddrinfo", "socket.gethostby")):
        if arguments[0] not in ("127.0.0.1", None):
            raise socket.gaierror(socket.EAI_NONAME, "The stub resolver knows no name.")
    elif event == "subprocess.Popen" and os.fspath(arguments[0]) != sys.executable:
        raise FileNotFoundError(2, "A store's library may not run its provider's program.")


# libuv resolves and dials where an audit hook cannot see it.
real_sock_connect, real_create_connection = uvloop.Loop.sock_connect, uvloop.Loop.create_connection


async def getaddrinfo(_, *arguments, **options):
    return socket.getaddrinfo(*arguments, **options)


async def sock_connect(loop, sock, address):
    check_address(address)
    await real_sock_connect(loop, sock, address)


async def create_connection(loop, factory, host=None, port=None, **options):
    if host is not None:
        check_address((host, port))
    return await real_create_connection(loop, factory, host, port, **options)


uvloop.Loop.getaddrinfo = getaddrinfo
uvloop.Loop.sock_connect = sock_connect
uvloop.Loop.create_connection = create_connection
sys.addaudithook(audit)
