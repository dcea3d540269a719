"""Combines two people's changes to one specification, where they touched different things."""

from typing import Any

from postern.agents.builder import Spec
from postern.agents.cedar import editing, vetting
from postern.errors import Conflict

_LISTS = {"tools": "name", "secrets": "env"}  # Each with the key that tells its entries apart.


def combine(base: Spec, mine: Spec, theirs: Spec) -> Spec:
    """Raises Conflict, naming what both changed."""
    sides = (base, mine, theirs)
    combined = {
        part: _pick(f"the {part}", *(side.get(part) for side in sides)) for part in ("model", "limit")
    }
    for part, key in _LISTS.items():
        named = [{entry[key]: entry for entry in side.get(part, [])} for side in sides]
        picked = (_pick(f"'{name}'", *(side.get(name) for side in named)) for name in named[2] | named[1])
        combined[part] = [entry for entry in picked if entry]
    combined["policy"] = {"tools": _policy(*(side.get("policy", {}).get("tools", "") for side in sides))}
    return {part: value for part, value in combined.items() if value}


def _pick(what: str, base: Any, mine: Any, theirs: Any) -> Any:
    if mine != base and theirs not in (base, mine):
        raise Conflict(f"You both changed {what}, so the two cannot be combined.")
    return theirs if mine == base else mine


def _policy(*texts: str) -> str:
    """The levels' rules are left out, since saving writes them again."""
    base, mine, theirs = map(_own_rules, texts)
    if mine != theirs and mine.startswith(base) and theirs.startswith(base):
        return editing.append(theirs, filter(None, [mine.removeprefix(base).strip()]))
    return str(_pick("the rules", base, mine, theirs))


def _own_rules(text: str) -> str:
    presets = {rule.span: "" for rule in vetting.parse(text) if "preset" in rule.annotations}
    # Ending in a line end, so that one text begins with another only where whole lines were added.
    return f"{own}\n" if (own := editing.replace(text, presets).strip()) else ""
