"""FastMCP in front of the same upstreams. It runs in its own environment."""

import os
from contextlib import asynccontextmanager

import httpx2
from fastmcp import Client, FastMCP
from fastmcp.server.providers.proxy import FastMCPProxy

UPSTREAM = os.environ["UPSTREAM"]
GET_ITEM = {
    "operationId": "get_item",
    "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}],
    "responses": {"200": {"description": "The item"}},
}
SPEC = {
    "openapi": "3.1.0",
    "info": {"title": "Items", "version": "1"},
    "paths": {"/items/{id}": {"get": GET_ITEM}},
}


def from_openapi():
    client = httpx2.AsyncClient(base_url=UPSTREAM, headers={"Authorization": "Bearer token"}, trust_env=False)
    server = FastMCP.from_openapi(SPEC, client=client, validate_output=False)
    return server.http_app(stateless_http=True, json_response=True)


def proxy():
    """With one session to the server kept open. By default it opens one for each call, at far more cost."""
    client = Client(UPSTREAM)

    @asynccontextmanager
    async def connected(_):
        async with client:
            yield

    server = FastMCPProxy(client_factory=lambda: client, lifespan=connected)
    return server.http_app(stateless_http=True, json_response=True)
