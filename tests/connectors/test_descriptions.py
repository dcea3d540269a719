"""The comparisons can fail: each kind of reference catches a request that its provider would refuse."""

import json
from email.message import Message

import pytest

from tests.connectors import descriptions, sdks, sources
from tests.rig.service import Received

GITHUB = {"openapi": "npm:@octokit/openapi@24.0.0/generated/api.github.com.json"}
LINEAR = {"graphql": "specs/linear.graphql.gz"}
GMAIL = {
    "discovery": "pypi:google-api-python-client==2.204.1"
    "/googleapiclient/discovery_cache/documents/gmail.v1.json"
}
ISSUES, MAIL = "/repos/a/b/issues", "/gmail/v1/users/me/messages"
CREATE = "mutation($i: IssueCreateInput!) { issueCreate(input: $i) { success } }"


def request(line, body=None):
    method, target = line.split(" ")
    (headers := Message())["content-type"] = "application/json"
    return Received(
        method, target, *target.partition("?")[::2], headers, json.dumps(body).encode() if body else b""
    )


@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        (GITHUB, request(f"GET {ISSUES}"), request(f"PUT {ISSUES}")),
        (GITHUB, request(f"GET {ISSUES}?per_page=5"), request(f"GET {ISSUES}?limit=5")),
        (GITHUB, request(f"GET {ISSUES}?state=all"), request(f"GET {ISSUES}?state=any")),
        (GITHUB, request(f"POST {ISSUES}", {"title": "a"}), request(f"POST {ISSUES}", {"body": "a"})),
        (
            GITHUB,
            request(f"POST {ISSUES}", {"title": 1}),
            request(f"POST {ISSUES}", {"title": 1, "text": ""}),
        ),
        (GMAIL, request(f"GET {MAIL}?maxResults=5"), request(f"GET {MAIL}?maxResults=many")),
        (GMAIL, request(f"POST {MAIL}/send", {"raw": "a"}), request(f"POST {MAIL}/send", {"rav": "a"})),
        (
            LINEAR,
            request("POST /graphql", {"query": CREATE, "variables": {"i": {"teamId": "a"}}}),
            request("POST /graphql", {"query": CREATE, "variables": {"i": {"team": "a"}}}),
        ),
    ],
)
def test_a_description_tells_right_from_wrong(reference, right, wrong):
    check = descriptions.CHECKERS[next(iter(reference))]
    try:
        assert check(reference, right) == []
    except sources.Unavailable as reason:
        pytest.skip(str(reason))
    assert check(reference, wrong)


def test_an_sdk_tells_right_from_wrong():
    reference = {
        "sdk": "installed",
        "client": "import slack_sdk; client = slack_sdk.WebClient('t', url + '/')",
    }
    [theirs], _ = sdks.requests_made(reference, ["client.users_info(user='U1')"], "/api")

    assert sdks.differences(request("GET /api/users.info?user=U1"), theirs, any_method=True) == []
    for line in ("GET /api/users.info?id=U1", "GET /api/user.info?user=U1"):
        assert sdks.differences(request(line), theirs, any_method=True)
