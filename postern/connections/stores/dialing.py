"""The stores' libraries all send through `requests`, so that this one adapter can guard them."""

import socket
import ssl
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.connectionpool import HTTPConnectionPool, HTTPSConnectionPool

from postern.connections.network import addresses
from postern.connections.stores.backend import TIMEOUT, Problem


class _Connection(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        """Dials the very addresses that it checked."""
        found = [
            str(info[4][0]) for info in socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        ]
        for address in found:
            if kind := addresses.guard.refusal(addresses.parse(address), self.port, addresses.Reach.INTERNAL):
                raise Problem(f"{self.host} is {kind}, which Postern does not dial")
        for address in found[:-1]:
            try:
                return socket.create_connection((address, self.port), TIMEOUT / 2)
            except OSError:
                continue
        return socket.create_connection((found[-1], self.port), TIMEOUT)


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecurePool(HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


class _Adapter(HTTPAdapter):
    def init_poolmanager(self, *args: Any, **options: Any) -> None:
        # The system's authorities, or those in SSL_CERT_FILE. `requests` adds the public ones.
        super().init_poolmanager(*args, ssl_context=ssl.create_default_context(), **options)
        self.poolmanager.pool_classes_by_scheme = {"http": _Pool, "https": _SecurePool}

    def send(self, request: requests.PreparedRequest, *_: Any, **options: Any) -> requests.Response:
        # Proxies, client certificates and time limits that a library found in the environment are dropped.
        response = super().send(request, options.get("stream", False), TIMEOUT)
        if response.is_redirect:
            response.close()
            raise Problem("it answered with a redirect, which would take the login elsewhere")
        return response


def guard(session: requests.Session) -> requests.Session:
    session.trust_env = False
    adapter = _Adapter()
    session.mount("http://", adapter)
    session.mount("https://", adapter)
    return session


def session() -> requests.Session:
    return guard(requests.Session())
