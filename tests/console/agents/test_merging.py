import pytest

from postern.agents.merging import combine
from postern.errors import Conflict


def rules(*names):
    return {
        "policy": {
            "tools": "\n".join(f'@id("{name}") forbid (principal, action, resource);\n' for name in names)
        }
    }


def tools(**levels):
    return {"tools": [{"name": name, "kind": "web", "access": level} for name, level in levels.items()]}


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "combined"),
    [
        (tools(a="read", b="read"), tools(b="read"), tools(a="read", b="write"), tools(b="write") | rules()),
        (tools(a="read"), tools(a="write"), tools(a="write"), tools(a="write") | rules()),
        (rules("a"), rules("a", "b"), rules("a", "c"), rules("a", "c", "b")),
        (rules("a"), rules("a", "b"), rules("a", "b"), rules("a", "b")),
        (rules("a", "b"), rules("a", "b"), rules("b"), rules("b")),
    ],
)
def test_what_only_one_side_changed_is_kept(base, mine, theirs, combined):
    assert combine(base, mine, theirs) == combined


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "named"),
    [
        (tools(a="read"), tools(a="write"), tools(), "'a'"),
        (tools(a="read"), tools(), tools(a="write"), "'a'"),
        (rules("a", "b"), rules("a"), rules("a", "b", "c"), "the rules"),
    ],
)
def test_what_both_changed_is_left_to_a_person(base, mine, theirs, named):
    with pytest.raises(Conflict, match=f"You both changed {named}"):
        combine(base, mine, theirs)


def test_the_api_combines_two_drafts_or_names_the_clash(workspace):
    def combined(theirs):
        body = {"before": {}, "spec": {"limit": {"calls": 1, "per": "day"}}, "theirs": theirs}
        return workspace.api.post("/agent-drafts/combine", json=body)

    assert combined(rules("a")).json()["spec"] == rules("a") | {"limit": {"calls": 1, "per": "day"}}
    clash = combined({"limit": {"calls": 2, "per": "day"}})
    assert (clash.status_code, "You both changed the limit" in clash.text) == (409, True)
