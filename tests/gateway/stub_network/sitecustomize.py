"""Gives a Postern under test a public web that never leaves this machine.

Names under .example resolve to 127.0.0.2, which alone counts as public. `inside.example` resolves to
127.0.0.1, and no other name resolves.
"""

import socket
from ipaddress import ip_network

import uvloop

from postern.connections.network import addresses

addresses._RANGES.insert(0, (ip_network("127.0.0.2/32"), addresses.Kind.PUBLIC))


async def resolve(_, host, *arguments, **options):
    if host in ("inside.example", "localhost", "127.0.0.1"):
        return socket.getaddrinfo("127.0.0.1", *arguments, **options)
    if host.endswith(".example") or host == "127.0.0.2":
        return socket.getaddrinfo("127.0.0.2", *arguments, **options)
    raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")


uvloop.Loop.getaddrinfo = resolve
