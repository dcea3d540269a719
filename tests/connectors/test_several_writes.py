"""Instagram's and LinkedIn's posts take several writes: one approval covers them, and none is repeated."""

from uuid import uuid4

import pytest

from tests.connectors.bench import Bench, Case
from tests.rig import Service

REFUSAL = {"status": 429, "reply": {"error": {"message": "Slow down"}}}
PREPARED = "prepared the photo, which is not yet published"
RESERVED, UPLOADED = "reserved a place for the image", "uploaded the image, which no post shows yet"


@pytest.fixture(scope="module")
def benches(installation):
    workspace = installation.new_workspace()
    with Service() as first, Service() as second:
        yield {
            "instagram": Bench("instagram", workspace, first),
            "linkedin": Bench("linkedin", workspace, second),
        }


def longest(bench):
    return max(bench.cases, key=lambda case: len(case.exchanges))


def approved(bench, exchanges):
    """The call's outcome, and the writes that arrived. The first exchange is a lookup."""
    # The same arguments would be answered with an earlier call's outcome.
    arguments = longest(bench).example["args"] | {"text": str(uuid4())}
    response, before = bench.call("approval", Case("create_post", {"args": arguments}), exchanges)
    assert [request.method for request in before] == ["GET"]
    [approval] = bench.workspace.approvals()
    assert approval["id"] == response.json()["error"]["call_id"]

    def approve():
        bench.workspace.approve(approval)
        return bench.agent.http.get(f"/calls/{approval['id']}", params={"wait": 20}).json()

    return bench.watch(approve, exchanges[1:])


@pytest.mark.parametrize(
    ("id", "count", "result"), [("instagram", 2, "180"), ("linkedin", 3, "urn:li:share:9")]
)
def test_one_approval_covers_every_write(benches, id, count, result):
    bench = benches[id]

    outcome, writes = approved(bench, longest(bench).exchanges)

    assert (outcome["state"], outcome["result"], len(writes)) == ("succeeded", result, count)
    assert bench.workspace.approvals() == []


@pytest.mark.parametrize(
    ("id", "done", "made"),
    [
        ("instagram", [PREPARED], ["179"]),
        ("linkedin", [RESERVED], ["urn:li:image:i1"]),
        ("linkedin", [RESERVED, UPLOADED], ["urn:li:image:i1"]),
    ],
)
def test_a_failure_part_way_says_what_was_done_and_never_resumes(benches, id, done, made):
    bench = benches[id]

    outcome, writes = approved(bench, [*longest(bench).exchanges[: 1 + len(done)], REFUSAL])

    error = outcome["error"]
    assert (outcome["state"], len(writes)) == ("failed", len(done) + 1)
    assert (error["done"], list(error["made"].values())) == (done, made)
    assert all(words in error["message"] for words in (*done, "will not resume", "Slow down"))
    assert "retry_after" not in error

    again, later = bench.watch(lambda: bench.agent.http.get(f"/calls/{outcome['id']}").json())
    assert (again, later) == (outcome, [])


def test_asking_again_with_the_same_key_repeats_no_write(benches):
    bench = benches["instagram"]
    case = longest(bench)

    def post():
        headers = {"Idempotency-Key": "photo-1"}
        return bench.agent.http.post("/tools/write.create_post", json=case.example["args"], headers=headers)

    first, _ = bench.watch(post, [*case.exchanges[:2], REFUSAL])
    second, received = bench.watch(post, case.exchanges)

    assert first.json()["error"]["done"] == second.json()["error"]["done"] == [PREPARED]
    assert [request for request in received if request.method != "GET"] == []


def test_an_image_goes_only_to_linkedins_upload_address(benches):
    bench = benches["linkedin"]
    case = longest(bench)
    with Service() as elsewhere:
        reserved = {"reply": {"value": {"uploadUrl": f"{elsewhere.url}/dms-uploads/i1", "image": "i1"}}}

        response, received = bench.call("write", case, [case.exchanges[0], reserved])

        assert (len(received), list(elsewhere.requests)) == (2, [])
    assert response.json()["error"]["done"] == [RESERVED]


@pytest.mark.parametrize(
    ("operation", "arguments", "named"),
    [
        ("create_post", {"text": "Chart", "image_base64": "not base64!"}, "image_base64"),
        ("fetch_posts", {"since": "last week"}, "since"),
    ],
)
def test_a_bad_argument_is_found_before_the_first_step(benches, operation, arguments, named):
    bench = benches["linkedin"]

    response, received = bench.watch(
        lambda: bench.agent.http.post(f"/tools/write.{operation}", json=arguments | {"org_id": 7})
    )

    assert (response.status_code, received) == (422, [])
    assert named in response.json()["error"]["message"]
