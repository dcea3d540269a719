"""What an agent can do."""

from dataclasses import dataclass

from postern.agents import operations
from postern.agents.live import LiveAgent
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
    found = [ability for each in agent.connections.values() for ability in _of_connection(agent, each)]
    if agent.spec.model:
        for tool in ("web_search", "web_fetch", "code_execution"):
            decision = agent.policy.decide_server_tool(agent.spec.model.provider, tool)
            summary = "A tool that the model's provider runs."
            found.append(Ability("model", tool, summary, "read", OUTCOMES[decision.effect], decision.rules))
    return found


def _of_connection(agent: LiveAgent, connection: Connection) -> list[Ability]:
    rows: list[tuple[str | None, str, Access]] = [
        (name, known.summary, known.access) for name, known in operations.of(connection).items()
    ]
    if connection.kind != "mcp":
        rows += [(None, summary, access) for access, summary in _RAW.items()]
    return [
        Ability(connection.name, name, summary, access, OUTCOMES[outlook.effect], outlook.rules)
        for name, summary, access in rows
        for outlook in [agent.policy.outlook(connection, name, access)]
    ]
