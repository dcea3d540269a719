"""Lets a rule into this process only after a child process has parsed and validated it."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

from postern.agents.cedar import rules, source
from postern.agents.cedar.rules import Rule
from postern.agents.cedar.source import Span
from postern.errors import Invalid

TIME_LIMIT = 20
MAX_REMEMBERED = 20_000

_HINTS = {
    "access to tag": " Test for it first: hasTag(…) && getTag(…).",
    "`Tool` not found": ' If the rule is for HTTP, say so: action == Action::"http".',
    "`ServerTool` not found": " Name the action that the rule is for.",
    'Action::"model/server_tool" not found': " Name the action that the rule is for.",
    "unrecognized action": ' The actions are "http", "tools/call" and "model/server_tool".',
}
_passed: set[bytes] = set()


def parse(text: str) -> list[Rule]:
    """The rules of a policy that a person sent."""
    spans = source.split(text)
    if new := [span for span in spans if _fingerprint(span.text) not in _passed]:
        _try_in_child(new)
        for span in new:
            trust(span.text)
    return [rules.parse(span) for span in spans]


def trust(rule_text: str) -> None:
    """Spares a rule that is known to be sound from being tried again."""
    if len(_passed) >= MAX_REMEMBERED:
        _passed.clear()
    _passed.add(_fingerprint(rule_text))


def _fingerprint(rule_text: str) -> bytes:
    return hashlib.sha256(rule_text.encode()).digest()


def _try_in_child(spans: list[Span]) -> None:
    work = [[span.text, [token.end() for token in source.tokens(span.text)]] for span in spans]
    command = [sys.executable, "-P", str(Path(__file__).with_name("trial.py"))]
    try:
        output = subprocess.run(  # noqa: S603
            command, input=json.dumps(work).encode(), capture_output=True, timeout=TIME_LIMIT
        ).stdout
    except subprocess.TimeoutExpired as expired:
        output = expired.stdout or b""
    verdicts = [json.loads(line) for line in output.splitlines()]
    if verdicts and verdicts[-1]:
        raise _located(spans[len(verdicts) - 1], *verdicts[-1])
    if len(verdicts) < len(spans):
        raise source.error(spans[len(verdicts)].line, "Cedar could not read this rule. Make it simpler.")


def _located(span: Span, problem: str, offset: int) -> Invalid:
    line = span.line + span.text.count("\n", 0, offset)
    where = f" (in the rule that starts at line {span.line})" if line != span.line else ""
    hint = next((hint for sign, hint in _HINTS.items() if sign in problem), "")
    return source.error(line, f"{problem[:300]}{where}.{hint or source.curly_quote_hint(span.text)}")
