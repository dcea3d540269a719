"""What the three model APIs share: asking policy about a provider's tool, and noting what was taken out."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from postern.agents.policy import Policy
from postern.errors import Denied, Invalid

Json = dict[str, Any]
MAX_TOOLS = 100
_DATED = re.compile(r"(_preview)?(_\d{8}|_\d{4}_\d\d_\d\d)?$")


def undated(kind: object) -> str:
    return _DATED.sub("", str(kind)[:100], count=1)


def objects_in(value: Any, skipping: Collection[str]) -> Iterator[Json]:
    """Every object inside a value, but none under a key that holds only the caller's own data."""
    if isinstance(value, dict):
        yield value
        value = [child for key, child in value.items() if key not in skipping]
    if isinstance(value, list):
        for child in value:
            if isinstance(child, dict | list):
                yield from objects_in(child, skipping)


class Sieve:
    def __init__(self, policy: Policy, provider: str) -> None:
        self._policy, self._provider = policy, provider
        self.removed: set[str] = set()
        self.permitted: set[str] = set()
        self.rules: dict[str, None] = {}

    def permits(self, tool: str | None) -> bool:
        """`tool` is None for one that the caller runs itself."""
        if tool is None:
            return True
        decision = self._policy.decide_server_tool(self._provider, tool)
        allowed = decision.effect == "allow"
        (self.permitted if allowed else self.removed).add(tool)
        if len(self.permitted) + len(self.removed) > MAX_TOOLS:
            raise Invalid(
                f"The request names over {MAX_TOOLS} of the provider's own tools, or fields that Postern "
                "does not know. Nothing was sent."
            )
        self.rules.update(dict.fromkeys(decision.rules))
        return allowed

    def require(self, tool: str, because: str) -> None:
        """For what cannot be taken out without changing the question."""
        if not self.permits(tool):
            raise Denied(
                f"{because}, and no policy permits the provider's tool '{tool}'. Nothing was sent. "
                "A workspace editor can permit it."
            )

    def fields(self, body: Json, known: Collection[str], tools: dict[str, str]) -> None:
        """A field that we do not know may switch on a tool, so it counts as one, under its own name."""
        for name in [name for name in body if name not in known]:
            if body[name] is None or not self.permits(tools.get(name, name[:100])):
                del body[name]

    def tools(self, holder: Json, name_of: Callable[[Json], str | None], key: str = "tools") -> list[Json]:
        """Sifts `holder[key]`, and returns those taken out."""
        if (tools := holder.get(key)) is None:
            return []
        if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
            raise Invalid(f"`{key}` must be a list of objects. Nothing was sent.", field=key)
        verdicts = [(tool, self.permits(name_of(tool))) for tool in tools]
        holder[key] = [tool for tool, kept in verdicts if kept]
        return [tool for tool, kept in verdicts if not kept]


def drop_empty_tools(body: Json) -> None:
    """Providers refuse options about tools in a request that has none."""
    if not body.get("tools"):
        for name in ("tools", "tool_choice", "parallel_tool_calls"):
            body.pop(name, None)
