"""Ids, hosts, times and text, in the forms that people paste and models write."""

import pytest

from postern.connections import catalog
from postern.connections.catalog import encoders
from postern.errors import Invalid


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("last_segment", " https://api.calendly.com/scheduled_events/E1/ ", "E1"),
        ("last_segment", "urn:li:organization:7", "7"),
        ("last_segment", 7, "7"),
        ("url_safe", "Pz8_Pw", "Pz8_Pw"),
        ("url_safe", "Pz8/\r\nPw==", "Pz8_Pw=="),
        ("rooted", "/", ""),
        ("rooted", "Reports/2027/", "/Reports/2027"),
        ("rooted", "id:a4ayc", "id:a4ayc"),
        ("phone", "whatsapp:+1 (555) 123-0000", "+15551230000"),
        ("phone", "sip:front-desk@example.com", "sip:front-desk@example.com"),
        ("epoch_ms", "1970-01-02", 86_400_000),
        ("epoch_ms", "1970-01-01T01:00:01+01:00", 1000),
        (
            "zoned_time",
            {"time": "2027-03-01T00:30+01:00", "zone": "Asia/Tokyo"},
            {"dateTime": "2027-02-28T23:30:00", "timeZone": "UTC"},
        ),
        ("body_text", {"contentType": "html", "content": "a &lt; b"}, "a < b"),
        ("body_text", {"contentType": "text", "content": "a &lt; b"}, "a &lt; b"),
        (
            "little_text",
            r"@[A](urn:li:person:1) a_b \ C# #tag",
            r"\@\[A\]\(urn:li:person:1\) a\_b \\ C\# #tag",
        ),
        ("outline", "As it is", "As it is"),
        (
            "outline",
            {"Week": 9, "Note": None, "Top": [{"name": "A", "sold": 2}]},
            "Week: 9\nTop:\n- name: A, sold: 2",
        ),
    ],
)
def test_encoder(name, given, expected):
    assert encoders.get(name)(given) == expected


@pytest.mark.parametrize("time", ["tomorrow", "0001-01-01T00:00+01:00"])
def test_a_time_that_cannot_be_placed_is_refused(time):
    with pytest.raises(ValueError, match=r"must be a date or a time|outside the calendar"):
        encoders.get("zoned_time")({"time": time, "zone": "UTC"})


def origin(id, pasted):
    connector = catalog.get(id)
    return connector.origins(connector.public_values(connector.clean_values({"token": "t"} | pasted)))[0]


@pytest.mark.parametrize(
    ("id", "pasted", "host"),
    [
        ("salesforce", {"instance_url": "acme"}, "acme.my.salesforce.com"),
        ("salesforce", {"instance_url": "https://Acme.my.salesforce.com/"}, "acme.my.salesforce.com"),
        ("salesforce", {"instance_url": "acme.lightning.force.com/lightning"}, "acme.my.salesforce.com"),
        ("salesforce", {"instance_url": "a.develop.my.salesforce.com"}, "a.develop.my.salesforce.com"),
        ("mailchimp", {"token": " 0123abcd-us6\r\n"}, "us6.api.mailchimp.com"),
        ("posthog", {"project_id": "42"}, "us.posthog.com"),
        ("posthog", {"project_id": "42", "region": "EU"}, "eu.posthog.com"),
        ("posthog", {"project_id": "42", "region": "https://eu.i.posthog.com"}, "eu.posthog.com"),
    ],
)
def test_a_pasted_host_is_understood(id, pasted, host):
    assert origin(id, pasted) == f"https://{host}"


@pytest.mark.parametrize(
    ("id", "pasted", "key"),
    [
        ("salesforce", {"instance_url": "https://acme.example.com"}, "instance_url"),
        ("mailchimp", {"data_center": "example.com/"}, "data_center"),
        ("mailchimp", {}, "data_center"),
        ("posthog", {"project_id": "42", "region": "example.com"}, "region"),
        # A personal key must not be kept as a value that everyone can see.
        ("posthog", {"project_id": "42", "project_token": "phx_personal"}, "project_token"),
        ("quickbooks", {"realm_id": "1/../2"}, "realm_id"),
    ],
)
def test_a_value_that_would_lead_elsewhere_is_refused(id, pasted, key):
    with pytest.raises(Invalid, match=key):
        origin(id, pasted)


@pytest.mark.parametrize(("pasted", "user"), [({}, "AC1"), ({"key_sid": "SK2"}, "SK2")])
def test_twilio_signs_with_the_account_unless_it_has_a_key(pasted, user):
    twilio = catalog.get("twilio")

    assert twilio.clean_values({"account_sid": "AC1", "token": "t"} | pasted)[twilio.auth.user_field] == user


def cleaned(tool, **arguments):
    id, name = tool.split(".")
    return catalog.get(id).operations[name].arguments.clean(arguments, {})


def test_numbers_and_ids_are_taken_in_either_type():
    assert cleaned("github.comment", owner="a", repo="b", number="7", body="8")["number"] == 7
    assert cleaned("pipedrive.create_deal", title="7", value="12.50") == {"title": "7", "value": 12.5}
    assert cleaned("asana.list_tasks", project_id=17841400000000001)["project_id"] == "17841400000000001"


@pytest.mark.parametrize(
    "odd", [{"limit": "7.5"}, {"limit": "ten"}, {"project_id": True}, {"project_id": 1234567890123456800}]
)
def test_a_number_that_may_mean_something_else_is_refused(odd):
    with pytest.raises(Invalid, match=next(iter(odd))):
        cleaned("asana.list_tasks", **{"project_id": "1"} | odd)
