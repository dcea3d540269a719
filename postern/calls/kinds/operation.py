"""A connector's named operation."""

from functools import partial
from typing import Any

from postern.agents.policy import Decision, Policy
from postern.calls import sending
from postern.calls.call import Ask, Progress
from postern.calls.kinds.base import Prepared
from postern.calls.record import Record
from postern.connections.connection import Connection, Plan

_STRICTNESS = {"allow": 0, "approval": 1, "deny": 2}


class OperationCall(Prepared):
    __slots__ = ("plan",)

    def __init__(self, ask: Ask, connection: Connection, plan: Plan) -> None:
        super().__init__(ask, connection, plan.requests, plan.access, plan.lookups)
        self.plan = plan

    def decide(self, policy: Policy) -> Decision:
        """The strictest decision on any of its steps."""
        decisions = [
            policy.decide_http(self.ask.connection, request, self.ask.operation, self.plan.arguments)
            for request in self.requests
        ]
        return max(decisions, key=lambda decision: _STRICTNESS[decision.effect])

    async def carry_out(self, record: Record, progress: Progress | None, *, may_stream: bool) -> Any:
        return await self.connection.run(self.plan, partial(sending.send, self.connection, record))
