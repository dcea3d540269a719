"""Drafts the narrowest rule that would have allowed a call."""

from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import urlsplit

from postern.agents import arguments as tagging
from postern.agents import case, drafts
from postern.agents.cedar import editing, rules, source
from postern.agents.cedar.source import quote
from postern.agents.decision import Decision
from postern.agents.models import Agent
from postern.agents.policy import Policy
from postern.connections.connection import Connection
from postern.connections.request import Access, Request
from postern.errors import Conflict
from postern.workspaces import names

MAX_PINNED = 40
MAX_PINNED_SIZE = 2000


class Recorded(Protocol):
    """The part of a call's record that is needed here."""

    connection: str
    operation: str
    access: str
    method: str
    url: str
    effect: str

    def read(self, column: str) -> Any: ...


@dataclass(frozen=True)
class Allowance:
    spec: dict[str, Any]
    based_on: int
    rule: str
    unpinned: list[str]  # The arguments that the rule leaves free: too long, or not values that Cedar holds.
    effect: str  # "allow", or "approval" where another rule still holds the call for a person.


def draft(agent: Agent, call: Recorded) -> Allowance:
    """The version in force, with one more rule."""
    current = drafts.prepare(agent.versions.get(number=agent.latest).spec, agent.workspace_id)
    target = current.connections.get(call.connection)
    if target is None or call.effect != "deny" or agent.deleted_at:
        raise Conflict("A rule can allow only a call that policy denied, to a connection that the agent has.")
    named = target.kind == "mcp" or (target.kind == "http" and call.operation in target.operations)
    arguments = call.read("arguments") if named else None
    if arguments is None if named else not call.url:
        raise Conflict("The record does not hold this call whole, so a rule cannot be drafted from it.")
    if arguments is None:
        tests, unpinned = _request_tests(_request(call)), list[str]()
    else:
        tests, unpinned = _pin(arguments)
        tests.insert(0, f"resource.name == {quote(call.operation)}")
    text = current.spec.policy.tools
    rule = _rule(text, target, call.operation if named else call.method.lower(), tests)
    widened = current.spec.with_policy(editing.append(text, [rule]))
    widened = drafts.prepare(widened.as_json(), agent.workspace_id).spec
    decision = _decide(Policy(widened.policy.tools), target, call, arguments)
    if decision.effect == "deny":
        raise Conflict(f"A permit would not allow this call, because {decision.reason}. Change that rule.")
    return Allowance(widened.as_json(), agent.latest, rule, unpinned, decision.effect)


def _rule(policy: str, target: Connection, subject: str, tests: list[str]) -> str:
    taken = [rules.parse(span).name for span in source.split(policy)]
    return (
        f"@id({quote(names.free(f'{target.name}-allow-{subject}', taken))})\n"
        f"permit {editing.scope(target.name, target.kind)}\n"
        "when { " + " &&\n       ".join(tests) + " };"
    )


def _request(call: Recorded) -> Request:
    url = urlsplit(call.url)
    access: Access = "read" if call.access == "read" else "write"
    return Request(call.method, "", url.hostname or "", url.path, url.query, access=access)


def _decide(policy: Policy, target: Connection, call: Recorded, arguments: dict[str, Any] | None) -> Decision:
    request = _request(call)
    if target.kind == "mcp":
        return policy.decide_tool(target.name, call.operation, request.access, arguments or {})
    operation = call.operation if call.operation in target.operations else None
    return policy.decide_http(target.name, request, operation, arguments)


def _request_tests(request: Request) -> list[str]:
    exact = {"access": request.access, "method": request.method, "host": request.host, "query": request.query}
    return [
        *(f"resource.{name} == {quote(value)}" for name, value in exact.items()),
        f"{editing.one_of(case.readings(request.path))}.contains(resource.path)",
    ]


def _pin(arguments: dict[str, Any]) -> tuple[list[str], list[str]]:
    tests: list[str] = []
    unpinned = []
    for path, value in tagging.leaves(arguments):
        test = _test(arguments, "lists" if isinstance(value, list) else "args", path)
        if test and len(test) <= MAX_PINNED_SIZE and len(tests) < MAX_PINNED:
            tests.append(test)
        else:
            unpinned.append(path)
    return tests, unpinned


def _test(arguments: dict[str, Any], kind: str, path: str) -> str:
    try:
        tag = tagging.tag(arguments, kind, path)
    except tagging.Misfit:
        return ""
    value = tag[2] if tag else ()
    got = f"context.{kind}.getTag({quote(path)})"
    if kind == "args":
        same = f"{got} == {quote(str(value))}"
    else:
        same = f"{got} == {editing.one_of(value)}" if value else f"{got}.isEmpty()"
    return f"context.{kind}.hasTag({quote(path)}) && {same}"
