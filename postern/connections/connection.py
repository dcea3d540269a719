"""An entry of an agent's `tools`, ready to build requests."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from postern import jsontext
from postern.connections import catalog
from postern.connections.auth import Auth
from postern.connections.catalog import Connector, replies, screening
from postern.connections.catalog.dotted import follow, split
from postern.connections.catalog.format import Errors
from postern.connections.catalog.inherited import InheritedRules
from postern.connections.catalog.requests import RequestTemplate, Target
from postern.connections.catalog.templates import Names
from postern.connections.network import urls
from postern.connections.network.addresses import Reach
from postern.connections.request import Access, Reply, Request, Send
from postern.connections.spec import ConnectionSpec
from postern.errors import Invalid, NotFound, PosternError, nearest


@dataclass(slots=True)
class Plan:
    operation: str
    requests: list[Request]
    arguments: dict[str, Any]
    access: Access
    lookups: dict[str, Any]


class Connection:
    @classmethod
    def build(cls, spec: ConnectionSpec, *, workspace_id: int, public_values: Mapping[str, str]) -> Self:
        name = spec.connector or ("web" if spec.kind == "web" else None)
        return cls(spec, catalog.get(name, workspace_id) if name else None, workspace_id, public_values)

    def __init__(
        self, spec: ConnectionSpec, connector: Connector | None, workspace_id: int, fields: Mapping[str, str]
    ) -> None:
        file = connector.file if connector else None
        self.spec, self.connector, self.workspace_id = spec, connector, workspace_id
        self.name, self.credential = spec.name, spec.credential
        self.kind = connector.kind if connector else spec.kind or "http"
        url = spec.url or (connector.values.base_url(fields) if connector else "")
        self.origin, self.host, path, query = urls.split(url) if url else ("", "", "", "")
        self.url = url if self.kind == "mcp" else self.origin + path.rstrip("/")
        self.origins = [self.origin, *([urls.origin_of(spec.token_url)] if spec.token_url else [])]
        self.reach = Reach.INTERNAL if spec.url else Reach.PUBLIC
        given = {"type": spec.auth, "field": spec.credential_key, "token_url": spec.token_url}
        given |= {"header": spec.header, "prefix": spec.prefix}
        base = connector.auth if connector else Auth(type="bearer" if spec.credential else "none")
        self.auth = base.model_copy(update={k: v for k, v in (given | {"scopes": spec.scopes}).items() if v})
        self.path_keys = tuple(file.path_credentials) if file else ()
        self.headers = {**(file.headers if file else {}), **spec.headers}
        self.operations = connector.operations if connector else {}
        self.levels = connector.levels if connector else ["read", "approval", "write"]
        described = spec.model_dump(exclude={"access", "limit"}) | {"url": url}
        self.identity = hashlib.sha256(jsontext.canonical(described)).hexdigest()
        self._rules = connector.rules if connector else InheritedRules(self.host)
        self._passed = screening.PASSED_HEADERS.union(file.pass_headers if file else ())
        refused = screening.OVERRIDE_PARAMETERS.union(file.refuse.parameters if file else ())
        self._target = Target(
            self.origin, self.host, path.rstrip("/"), {}, fields, self.headers, spec.headers, query, refused
        )
        self._errors = file.errors if file else Errors()

    async def plan(
        self, operation: str, arguments: dict[str, Any], send: Send, lookups: dict[str, Any] | None = None
    ) -> Plan:
        if not (found := self.operations.get(operation)):
            message = f"'{self.name}' has no operation {operation[:80]!r}. {nearest(operation, self.operations)}"
            raise NotFound(message, code="unknown_tool")
        arguments = found.arguments.clean(arguments, self._target.fields)
        request, _ = found.request.build(self._target, {"arg": arguments, "field": self._target.fields})
        request.access = found.access
        return Plan(operation, [request], arguments, found.access, {})

    async def run(self, plan: Plan, send: Send) -> Any:
        reply = await send(plan.requests[0])
        if failure := replies.failure(self.name, self._errors, reply, value := replies.value_of(reply)):
            raise failure
        return self.operations[plan.operation].result(reply, value)

    def raw(self, method: str, path: str, query: str, headers: Mapping[str, str], body: bytes) -> Request:
        path = urls.clean_path(path)
        sent = {**self.headers, **screening.passed_headers(headers, self._passed), **self.spec.headers}
        whole = self._target.path + path or "/"
        request = Request(method, self.origin, self.host, whole, urls.clean_query(query), sent, body)
        screening.screen(request, self._target.refused)
        request.access = self._rules.access(request, path or "/")
        return request

    def failure(self, reply: Reply) -> PosternError | None:
        return replies.failure(self.name, self._errors, reply, replies.value_of(reply))

    def operation_for(self, request: Request) -> str | None:
        for name, operation in self.operations.items():
            format = operation.request.format
            if (format.method, self._target.path + format.path) == (request.method, request.path):
                return name
        return None

    async def check(self, send: Send) -> str:
        if not (self.connector and (check := self.connector.check)):
            raise Invalid("This connection has no check call.")
        request, _ = RequestTemplate(check.request, Names(), self.connector.file).build(self._target, {})
        request.access = "read"
        if failure := self.failure(reply := await send(request)):
            raise failure
        value = replies.value_of(reply)
        return ", ".join(str(found) for path in check.account if (found := follow(value, split(path))))
