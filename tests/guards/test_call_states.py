"""The states of a call: a model, held to a real installation over generated histories."""

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.rig import Reply, eventually
from tests.rig.agents import http_agent

LONG_AGO = "2020-01-01 00:00:00"
# What the service does with a write, and the state that the call then ends in.
ENDINGS = {"accepts": "succeeded", "refuses": "failed", "hangs up": "unknown"}
# The status that the agent gets when its request joins a call in each state.
JOINS = {"pending": 428, "succeeded": 200, "rejected": 403, "unknown": 424}


class Calls(RuleBasedStateMachine):
    def __init__(self, agent, service, seen):
        super().__init__()
        self.agent, self.workspace, self.service, self.seen = agent, agent.workspace, service, seen
        self.path = f"/v1/notes/{len(seen)}"
        seen.append(set())
        self.states = {}  # By the call's id.
        self.joinable = {}  # The call that each text joins.
        self.texts = {}
        self.sent = []
        self.behaviour = "accepts"
        service.handle("POST", self.path, self.answer)

    def answer(self, request):
        if self.behaviour == "hangs up":
            raise OSError
        return Reply(json={}, status=200 if self.behaviour == "accepts" else 400)

    def pick(self, number, likely=None):
        """Mostly a call in the state that the step is for, but sometimes any."""
        fitting = [call for call, state in self.states.items() if state == likely and number % 4]
        calls = fitting or list(self.states)
        return calls[number // 4 % len(calls)]

    def move(self, call, state):
        self.seen[-1].add((self.states[call], state))
        self.states[call] = state
        if state not in JOINS:
            del self.joinable[self.texts[call]]

    def decide(self, call, verb, **body):
        return self.workspace.api.post(f"/approvals/{call}/{verb}", json=body).status_code

    def stored(self, call):
        return self.workspace.api.get(f"/calls/{call}").json()

    @rule(text=st.sampled_from("abcd"))
    def ask(self, text):
        path = f"/http/api{self.path.removeprefix('/v1')}"
        answer = self.agent.http.post(path, json={"text": text}, headers={"Prefer": "wait=0"})
        call = answer.headers["postern-call-id"]
        if text not in self.joinable:
            assert call not in self.states
            self.states[call], self.texts[call], self.joinable[text] = "pending", text, call
        assert call == self.joinable[text]
        if not self.stored(call)["settled_by"]:
            assert answer.status_code == JOINS[self.states[call]]

    @precondition(lambda self: self.states)
    @rule(number=st.integers(0, 99), behaviour=st.sampled_from(list(ENDINGS)))
    def approve(self, number, behaviour):
        call, self.behaviour = self.pick(number, "pending"), behaviour
        assert self.decide(call, "approve", digest="0" * 64) == 409
        status = self.decide(call, "approve", digest=self.stored(call)["digest"])
        assert status == (200 if self.states[call] == "pending" else 409)
        if status == 200:
            assert self.agent.http.get(f"/calls/{call}?wait=40").json()["state"] == ENDINGS[behaviour]
            self.sent.append(self.texts[call])
            self.move(call, ENDINGS[behaviour])

    @precondition(lambda self: self.states)
    @rule(number=st.integers(0, 99), expire=st.booleans())
    def deny(self, number, expire):
        call = self.pick(number, "pending")
        is_open = self.states[call] == "pending"
        # An expiry waits for the sweep, so a few must do.
        if expire := expire and sum(("pending", "expired") in moves for moves in self.seen) < 2:
            self.workspace.installation.sql(
                "UPDATE calls_call SET expires_at = %s WHERE id = %s", [LONG_AGO, call]
            )
        assert self.decide(call, "deny", reason="No.") == (200 if is_open and not expire else 409)
        if is_open:
            self.move(call, "expired" if expire else "rejected")
            eventually(lambda: self.stored(call)["state"] == self.states[call])

    @precondition(lambda self: self.states)
    @rule(number=st.integers(0, 99), arrived=st.booleans())
    def settle(self, number, arrived):
        call = self.pick(number, "unknown")
        status = self.workspace.api.post(f"/calls/{call}/settle", json={"arrived": arrived}).status_code
        assert status == (200 if self.states[call] == "unknown" else 409)
        if status == 200:
            self.move(call, "succeeded" if arrived else "failed")

    @precondition(lambda self: self.states)
    @rule(number=st.integers(0, 99))
    def let_the_replay_window_pass(self, number):
        call = self.pick(number)
        query = "UPDATE calls_call SET finished_at = %s WHERE id = %s AND finished_at IS NOT NULL"
        self.workspace.installation.sql(query, [LONG_AGO, call])
        if self.states[call] in ("succeeded", "rejected") and self.joinable.get(self.texts[call]) == call:
            del self.joinable[self.texts[call]]

    @invariant()
    def the_record_and_the_service_agree_with_the_model(self):
        query = "SELECT id, state FROM calls_call WHERE url = %s"
        assert dict(self.workspace.installation.sql(query, [self.service.url + self.path])) == self.states
        assert [each.json["text"] for each in self.service.requests if each.path == self.path] == self.sent


@pytest.mark.timeout(600)
def test_every_history_of_a_call_follows_the_model(workspace, service):
    agent, seen = http_agent(workspace, service, "approval"), []
    limits = settings(
        max_examples=8,
        stateful_step_count=30,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )

    run_state_machine_as_test(seed(1)(lambda: Calls(agent, service, seen)), settings=limits)

    reached = {state for moves in seen for _, state in moves}
    assert reached == {"succeeded", "failed", "unknown", "rejected", "expired"}
