"""FastMCP in front of the same upstreams. It runs in its own environment."""

import os

import httpx2
from fastmcp import FastMCP
from fastmcp.server import create_proxy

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
    return create_proxy(UPSTREAM).http_app(stateless_http=True, json_response=True)
