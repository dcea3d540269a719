"""Which requests are reads, and which are refused."""

import json

import pytest

from postern.errors import Denied, Invalid
from tests.connections.catalog.desk import connect, desk, operation, plan

JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
PARTS = {"Content-Type": "multipart/form-data; boundary=b"}
ruled = connect(
    desk(
        reads=["GET /**", "POST /v1/*/search"],
        not_reads=["GET /v1/keys", "GET /v1/*:run"],
        confine=["/v1/**", "/graphql"],
        refuse={"requests": ["/v1/batch/**"], "parameters": ["sudo"]},
        graphql={"not_reads": ["ping"], "refused": ["apiKeys"]},
        headers={"Version": "1", "Tenant": "ours"},
        pass_headers=["Version"],
        operations={
            "read": operation({"method": "GET", "path": "/v1/{arg.x}"}, ["x"]),
            "edit": operation({"method": "POST", "path": "/v1/t", "json": {"$spread": "{arg.x}"}}, ["x"]),
        },
    )
)


def verdict(connection, line, headers=None, body=b""):
    method, target = line.split(" ")
    path, _, query = target.partition("?")
    try:
        return connection.raw(method, path, query, headers or {}, body).access
    except (Denied, Invalid):
        return "refused"


@pytest.mark.parametrize(
    ("expected", "lines"),
    [
        ("read", ["GET /v1/t", "HEAD /v1/t/", "POST /v1/t/search", "GET /v1/keyset", "GET /v1/a%2Fb?q=sudo"]),
        ("write", ["POST /v1/t", "POST /v1/t/u/search", "POST /v1/t%2Fu/search", "POST /v1/t/Search"]),
        (
            "write",
            ["GET /v1/keys", "GET /v1/KEYS/", "GET /v1/%6Beys.json", "GET /v1/keys;a", "GET /v1/t%3Arun"],
        ),
        (
            "refused",
            ["GET /v2/t", "GET /v1x", "POST /v1/batch", "POST /v1/Batch%2Fx", "GET /v1/../v2", "TRACE /v1"],
        ),
        (
            "refused",
            [
                f"GET /v1/t?{q}"
                for q in ("sudo=1", "a=1&SUDO=1", "%73udo[]=1", "%24httpMethod=PUT", ".method=a")
            ],
        ),
    ],
)
def test_the_list_decides_in_every_spelling(expected, lines):
    assert {line: verdict(ruled, line) for line in lines} == dict.fromkeys(lines, expected)


@pytest.mark.parametrize(
    ("headers", "allowed", "refused"),
    [
        (JSON, b'{"a": {"sudo": 1}}', rb'{"s\u0075do": 1}'),
        (JSON, b'{"a": 1, "b": 2}', b'{"a": 1, "a": 2}'),
        ({"Content-Type": "text/plain"}, b"{ not JSON", b'{"_method": "delete"}'),
        (FORM, b'{"a": 1}', b'{"a": 1, "a": 2}'),
        (FORM, b"a=_method", b"a=1&%5Fmethod=delete"),
        ({}, b"a=1", b"_method=delete"),
        (
            PARTS,
            b'Content-Disposition: form-data; name="a"; filename="sudo"',
            b"content-disposition: x;\r\n name=sudo",
        ),
        (PARTS, b'Content-Disposition: form-data; name="a"', b"Content-Disposition: x; name*=utf-8''%73udo"),
    ],
)
def test_a_body_is_read_as_any_server_might_read_it(headers, allowed, refused):
    assert verdict(ruled, "POST /v1/t/search", headers, allowed) == "read"
    assert verdict(ruled, "POST /v1/t/search", headers, refused) == "refused"


@pytest.mark.parametrize(
    "headers",
    [
        *({name: "DELETE"} for name in ("X-HTTP-Method-Override", "X-HTTP-Method", "X_Method_Override")),
        {"Content-Encoding": "gzip"},
        {"Content-Type": "application/x-www-form-urlencoded; charset=ibm037"},
    ],
)
def test_a_header_that_changes_the_meaning_is_refused(headers):
    assert verdict(ruled, "POST /v1/t/search", headers, b"a=1") == "refused"


def test_a_get_has_no_body():
    assert verdict(ruled, "GET /v1/t", JSON, b"{}") == "refused"


def test_only_listed_headers_pass_and_fixed_ones_stand():
    names = ["Authorization", "Cookie", "X-Forwarded-For", "Sudo", "Prefer", "Tenant", "Version", "Accept"]
    headers = ruled.raw("GET", "/v1/t", "", dict.fromkeys(names, "theirs"), b"").headers

    assert headers == {"version": "theirs", "tenant": "ours", "accept": "theirs"}
    assert ruled.raw("GET", "/v1/t", "", headers, b"").headers == headers


@pytest.mark.parametrize(
    ("expected", "body"),
    [
        ("read", {"query": '# mutation\n query Q { mutation: a(b: "mutation { c }") }', "variables": {}}),
        ("write", {"query": "#query\rmutation { a }"}),
        ("write", {"query": "query A { a } mutation B { b }", "operationName": "A"}),
        ("write", {"query": "subscription { a }"}),
        ("write", {"query": "{ ...F } fragment F on Query { ... on Query { harmless: ping } }"}),
        ("refused", {"query": "{ me { apiKeys { id } } }"}),
        ("refused", [{"query": "{ a }"}]),
        ("refused", {"query": "{ a }", "extensions": {"persistedQuery": {}}}),
        ("refused", {"query": "{ a"}),
        ("refused", {"query": "{a" * 2000 + "}" * 2000}),
    ],
)
def test_graphql_is_parsed(expected, body):
    assert verdict(ruled, "POST /graphql", JSON, json.dumps(body).encode()) == expected


def test_graphql_has_no_second_place_for_a_document():
    body = b'{"query": "{ a }", "variables": {"a": "&query=mutation{b}&"}}'
    assert verdict(ruled, "POST /graphql", JSON, body) == "read"
    assert verdict(ruled, "POST /graphql", FORM, body) == "refused"
    assert verdict(ruled, "POST /graphql?query=mutation%7Bb%7D", JSON, body) == "refused"


def test_arguments_cannot_steer_an_operation_past_the_rules():
    assert plan(ruled, "read", x="t").access == "read"
    with pytest.raises(Invalid, match="would make it a write"):
        plan(ruled, "read", x="keys")
    with pytest.raises(Denied, match="never sends"):
        plan(ruled, "read", x="batch/x")
    with pytest.raises(Denied, match="'_method' is refused"):
        plan(ruled, "edit", x={"_method": "delete"})


def test_a_raw_request_is_matched_with_the_operation_that_does_the_same():
    lines = [("POST", "/v1/t"), ("GET", "/v1/t"), ("PUT", "/v1/t")]
    assert [ruled.operation_for(ruled.raw(*line, "", {}, b"")) for line in lines] == ["edit", "read", None]


@pytest.mark.parametrize(
    ("url", "line", "expected"),
    [
        ("https://desk.example.com", "GET /chat.postMessage", "read"),
        ("https://desk.example.com", "POST /search", "write"),
        ("https://desk.example.com", "GET /t?_method=delete", "refused"),
        ("https://slack.com/api", "POST /users.list", "read"),
        ("https://slack.com/api", "GET /chat.postMessage", "refused"),
        ("https://slack.com/api", "GET /users.list?token=x", "refused"),
        ("https://Slack.com.:443", "GET /API%2Fchat.postMessage", "refused"),
        ("https://acme.slack.com/api/auth.revoke", "GET ", "refused"),
        ("https://slack.com", "GET /help", "read"),
        ("https://api.github.com/repos/a/b", "POST /releases/generate-notes", "read"),
    ],
)
def test_a_plain_connection_goes_by_the_verb_unless_the_catalog_knows_the_address(url, line, expected):
    assert verdict(connect(url=url), line) == expected


@pytest.mark.parametrize(
    ("url", "line", "expected"),
    [
        ("https://graph.facebook.com", "GET /v26.0/me/accounts", "refused"),
        ("https://graph.facebook.com", "GET /v26.0/123?fields=access_token", "refused"),
        ("https://graph.facebook.com", "GET /v26.0/act_1/insights", "read"),
        ("https://acme.my.salesforce.com", "GET /services/apexrest/close", "refused"),
        ("https://acme.my.salesforce.com", "POST /services/apexrest/close", "write"),
    ],
)
def test_a_plain_connection_inherits_refusals_beyond_the_connectors_own_paths(url, line, expected):
    assert verdict(connect(url=url), line) == expected


def test_a_path_credential_is_placed_only_where_the_file_puts_it():
    connection = connect(
        desk(path_prefix="/bot{creds.token}", path_credentials=["token"], auth={"type": "none"})
    )
    paths = [
        connection.raw("GET", path, "", {}, b"").path for path in ("/getMe", "/bot1:key/getMe", "/{token}")
    ]
    assert paths == ["/api/bot{token}/getMe", "/api/bot{token}/getMe", "/api/bot{token}/%7Btoken%7D"]
