"""Edits to a draft's rules, with no Cedar typed. Each returns the new draft, and saves nothing."""

from collections.abc import Mapping
from typing import Any

from postern.agents import choices, drafts, operations, regeneration
from postern.agents.cedar import editing, source, vetting
from postern.agents.cedar.rules import Rule
from postern.agents.choices import Choice, Domains, Narrowing
from postern.agents.spec import AgentSpec, invalid
from postern.connections.connection import Connection
from postern.errors import NotFound, nearest
from postern.workspaces import names

Spec = dict[str, Any]


def read(spec: Spec) -> list[tuple[Rule, Choice | None]]:
    """Each rule that is not a preset's, with the choice that wrote it: None for a hand-written one."""
    policy = vetting.parse(AgentSpec.parse(spec).policy.tools)
    return [(rule, choices.of(rule)) for rule in policy if "preset" not in rule.annotations]


def put(spec: Spec, choice: Mapping[str, Any], workspace_id: int) -> Spec:
    """Writes the rule for a choice, in place of the builder's earlier one about the same thing."""
    chosen = choices.parse(choice)
    draft = drafts.resolve(spec, workspace_id)
    cedar, text = _cedar(chosen, draft.connections), draft.spec.policy.tools
    existing = read(spec)
    for rule, earlier in existing:
        if earlier and earlier.label == chosen.label:
            text = editing.replace(text, {rule.span: choices.with_id(rule.name, cedar)})
            break
    else:
        rule_id = names.free(chosen.label, [rule.name for rule, _ in existing])
        text = editing.append(text, [choices.with_id(rule_id, cedar)])
    return _finished(draft.spec.with_policy(text), workspace_id)


def remove(spec: Spec, rule_id: str, workspace_id: int) -> Spec:
    """Removes one of the builder's rules."""
    own = {rule.name: rule.span for rule, choice in read(spec) if choice}
    if rule_id not in own:
        raise NotFound(f"The builder has no rule '{rule_id[:80]}' in this policy. {nearest(rule_id, own)}")
    parsed = AgentSpec.parse(spec)
    return _finished(
        parsed.with_policy(editing.replace(parsed.policy.tools, {own[rule_id]: ""})), workspace_id
    )


def remove_connection(spec: Spec, name: str, workspace_id: int) -> Spec:
    """Removes a connection and the rules written for it. A hand-written rule that names it is an error."""
    parsed = AgentSpec.parse(spec)
    own = {rule.span: "" for rule, choice in read(spec) if choice and rule.server == name}
    without = parsed.model_copy(update={"tools": [tool for tool in parsed.tools if tool.name != name]})
    return _finished(without.with_policy(editing.replace(parsed.policy.tools, own)), workspace_id)


def keep_edits(before: Spec, after: Spec) -> Spec:
    """For text that a person has edited, which saving would otherwise write over.

    Where they changed, added or deleted a preset's rule, all that connection's rules become theirs: the marks
    go, and so does its `access`.
    """
    old, new = AgentSpec.parse(before), AgentSpec.parse(after)
    was, now = _preset_rules(old), _preset_rules(new)
    levels = {tool.name: tool.access for tool in old.tools}
    policy = vetting.parse(new.policy.tools)
    narrowed = regeneration.narrowings(policy)
    edited = set()
    for tool in new.tools:
        written = _meanings(now.get(tool.name, []))
        if written == _meanings(was.get(tool.name, [])):
            continue
        # Rules that saving would write anyway are no edit. Nor, with a new level, are rules that are gone.
        kind = "mcp" if _is_mcp(now, tool.name) else "http"
        fresh = regeneration.preset_rules(tool.name, kind, tool.access, policy, narrowed)
        if written != sorted(map(_meaning, fresh)) and (written or tool.access == levels.get(tool.name)):
            edited.add(tool.name)
    unmarked = {rule.span: _unmarked(rule) for name in edited for rule in now.get(name, [])}
    result = new.with_policy(editing.replace(new.policy.tools, unmarked)).as_json()
    for entry in result.get("tools", []):
        if entry["name"] in edited:
            entry.pop("access", None)
    return result


def _preset_rules(spec: AgentSpec) -> dict[str, list[Rule]]:
    marked: dict[str, list[Rule]] = {}
    for rule in vetting.parse(spec.policy.tools):
        if name := rule.annotations.get("preset"):
            marked.setdefault(name, []).append(rule)
    return marked


def _is_mcp(marked: Mapping[str, list[Rule]], name: str) -> bool:
    return any(editing.action_for("mcp") in rule.actions for rule in marked.get(name, []))


def _meanings(rules: list[Rule]) -> list[list[str]]:
    return sorted(_meaning(rule.span.text) for rule in rules)


def _meaning(rule_text: str) -> list[str]:
    """Spacing is no edit. A comment is one, or saving would lose it."""
    return [token[0] for token in source.tokens(rule_text, comments=True)]


def _unmarked(rule: Rule) -> str:
    found = list(source.tokens(rule.span.text))
    at = next(i for i, token in enumerate(found) if token[0] == "preset" and found[i - 1][0] == "@")
    before, after = rule.span.text[: found[at - 1].start()], rule.span.text[found[at + 3].end() :]
    return before.removesuffix(" ") + after if before else after.lstrip()


def _cedar(choice: Choice, connections: Mapping[str, Connection]) -> str:
    if not isinstance(choice, Narrowing | Domains):
        return choice.cedar()
    connection = connections.get(choice.connection)
    if connection is None:
        raise invalid(
            "connection", f"the agent has no such connection. {nearest(choice.connection, connections)}"
        )
    if isinstance(choice, Narrowing):
        _check_names(choice, connection)
        return choice.cedar(connection.kind, "write", permitted=False)  # Regeneration settles these two.
    if connection.kind == "mcp":
        raise invalid("connection", "calls to an MCP server have no domain.")
    return choice.cedar()


def _check_names(choice: Narrowing, connection: Connection) -> None:
    known = operations.of(connection)
    if choice.operation not in known:
        if connection.kind == "mcp" and not known:
            return  # The server has not been listed yet.
        problem = f"'{connection.name}' has no such operation. {nearest(choice.operation, known)}"
        raise invalid("operation", problem)
    arguments = [*known[choice.operation].arguments, *known[choice.operation].decoded]
    for index, condition in enumerate(choice.conditions):
        if arguments and not {condition.argument, condition.argument.partition(".")[0]} & set(arguments):
            problem = f"'{choice.operation}' has no such argument. {nearest(condition.argument, arguments)}"
            raise invalid(f"conditions[{index}].argument", problem)


def _finished(spec: AgentSpec, workspace_id: int) -> Spec:
    return drafts.prepare(spec.as_json(), workspace_id).spec.as_json()
