"""What an agent can do."""

from collections.abc import Iterable
from dataclasses import dataclass

from postern.agents import drafts, operations
from postern.agents.live import LiveAgent
from postern.agents.policy import Policy, shared
from postern.agents.spec import AgentSpec
from postern.connections.connection import Connection
from postern.connections.request import Access

OUTCOMES = {"allow": "allowed", "approval": "waits", "deny": "denied", "depends": "depends"}

_RAW: dict[Access, str] = {"read": "Raw requests that read.", "write": "Raw requests that write."}


@dataclass(frozen=True)
class Ability:
    connection: str
    operation: str | None  # None for raw requests.
    summary: str
    access: Access
    outcome: str
    rules: tuple[str, ...]


def of(agent: LiveAgent) -> list[Ability]:
    return _list(agent.spec, agent.connections.values())


def of_draft(draft: drafts.Draft) -> list[Ability]:
    return _list(draft.spec, draft.connections.values())


def _list(spec: AgentSpec, connections: Iterable[Connection]) -> list[Ability]:
    policy = shared(spec.policy.tools)
    found = [ability for connection in connections for ability in _of_connection(policy, connection)]
    if spec.model:
        for tool in ("web_search", "web_fetch", "code_execution"):
            decision = policy.decide_server_tool(spec.model.provider, tool)
            summary = "A tool that the model's provider runs."
            found.append(Ability("model", tool, summary, "read", OUTCOMES[decision.effect], decision.rules))
    return found


def _of_connection(policy: Policy, connection: Connection) -> list[Ability]:
    rows: list[tuple[str | None, str, Access]] = [
        (name, known.summary, known.access) for name, known in operations.of(connection).items()
    ]
    if connection.kind == "web" or (connection.kind == "http" and connection.origin):
        rows += [(None, summary, access) for access, summary in _RAW.items()]
    return [
        Ability(connection.name, name, summary, access, OUTCOMES[outlook.effect], outlook.rules)
        for name, summary, access in rows
        for outlook in [policy.outlook(connection, name, access)]
    ]
