"""The encoders of times, Drive's exports and Notion's values."""

import pytest

from postern.connections.catalog import encoders


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("rfc3339", " 2027-01-05 09:30", "2027-01-05T09:30:00Z"),
        ("rfc3339", "2027-01-05T09:30-0500", "2027-01-05T09:30:00-05:00"),
        ("event_time", "2027-01-05", {"date": "2027-01-05"}),
        ("event_time", "2027-01-05T00:00", {"dateTime": "2027-01-05T00:00:00"}),
        ("drive_export_type", "application/vnd.google-apps.spreadsheet", "text/csv"),
        ("drive_export_type", "application/pdf", False),
        ("notion_title", {"object": "page", "id": "p1"}, ""),
    ],
)
def test_a_value_is_converted(name, value, expected):
    assert encoders.get(name)(value) == expected


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("rfc3339", "tomorrow", "such as 2027-01-05"),
        ("event_time", "2027-02-30", "such as 2027-01-05"),
        ("drive_export_type", "application/vnd.google-apps.folder", "this is a folder"),
        ("only", [], "there are none"),
    ],
)
def test_a_bad_value_is_refused_with_a_reason(name, value, reason):
    with pytest.raises(ValueError, match=reason):
        encoders.get(name)(value)


@pytest.mark.parametrize("column", ["Notes", "name", "type", "object"])
@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("rich_text", [], ""),
        ("number", 0, 0),
        ("select", None, None),
        ("multi_select", [{"id": "1", "name": "web"}], ["web"]),
        ("people", [{"object": "user", "id": "u1", "name": "Support"}], [{"id": "u1", "name": "Support"}]),
        ("date", {"start": "2027-01-05", "end": None}, {"start": "2027-01-05", "end": None}),
        ("formula", {"type": "boolean", "boolean": False}, False),
        ("rollup", {"type": "array", "array": [{"type": "number", "number": 2}]}, [2]),
    ],
)
def test_notions_properties_become_plain_values(column, kind, value, expected):
    properties = {column: {"id": "x", "type": kind, kind: value}}

    assert encoders.get("notion_values")(properties) == {column: expected}


def test_a_relation_that_notion_cut_short_says_so():
    relation = {"type": "relation", "relation": [{"id": "p1"}], "has_more": True}

    assert encoders.get("notion_values")(relation) == {"first": [{"id": "p1"}], "has_more": True}
