"""Imported operations, through a real gateway to a recorder."""

from email import message_from_bytes

import pytest

from tests.connections.openapi.shop import READS, SHOP, import_shop, shop_agent
from tests.rig import eventually, secret
from tests.rig.clients import expect


@pytest.fixture(autouse=True)
def answering(service):
    service.reply("*", "*", json={"ok": True})


def test_parameters_are_sent_in_their_styles(workspace, service):
    import_shop(workspace, service)
    agent = shop_agent(workspace, key=(key := secret()))
    arguments = {"gift": "1.10", "tag": ["a", "b"], "fields": ["x", "y"], "ids": [1, 2], "page_size": 5}
    arguments |= {"filter": {"state": "open"}, "near": {"km": 3}, "X-Trace": "t1"}

    expect(agent.call("shop.list_orders", **arguments))
    expect(agent.call("shop.list_orders", page_size=None))

    full, bare = service.requests
    assert full.path == "/v2/orders"
    assert sorted(full.query.split("&")) == [
        "fields=x%2Cy",
        "filter%5Bstate%5D=open",
        "gift=1.10",
        "ids=1%7C2",
        "near=%7B%22km%22%3A3%7D",
        "page%5Bsize%5D=5",
        "tag=a",
        "tag=b",
    ]
    assert [full.headers[name] for name in ("x-shop-key", "x-trace", "accept")] == [
        key,
        "t1",
        "application/json",
    ]
    assert bare.query == ""


def test_bodies_are_sent_in_their_types(workspace, service):
    import_shop(workspace, service)
    agent = shop_agent(workspace)
    lines = [{"sku": "a", "parts": [{"sku": "b", "parts": [{"sku": "c"}]}]}]

    expect(agent.call("shop.create_order", lines=lines))
    expect(agent.call("shop.replace_order", id="a b", query_id=2, body_id=3, state=None, lines=[]))
    expect(agent.call("shop.post_notes", text="é &", to=["x", "y"], meta={"k": 1}))
    expect(agent.call("shop.patch_notes", body=[{"op": "remove"}]))
    expect(agent.call("shop.attach_receipts", id="1", files=["AAE=", "aGk="], note="Paid"))

    created, replaced, form, patch, upload = service.requests
    assert created.json == {"lines": lines}
    assert (replaced.target, replaced.json) == (
        "/v2/orders/a%20b?id=2",
        {"id": 3, "state": None, "lines": []},
    )
    assert form.body == b"text=%C3%A9%20%26&to=x&to=y&meta%5Bk%5D=1"
    assert (patch.headers["content-type"], patch.json) == ("application/json-patch+json", [{"op": "remove"}])
    parts = message_from_bytes(f"Content-Type: {upload.headers['content-type']}\n\n".encode() + upload.body)
    assert [(part.get_filename(), part.get_payload(decode=True)) for part in parts.get_payload()] == [
        ("files", b"\0\1"),
        ("files", b"hi"),
        (None, b"Paid"),
    ]


def test_arguments_are_held_to_the_description(workspace, service):
    import_shop(workspace, service)
    agent = shop_agent(workspace)

    for tool, arguments, named in [
        ("create_order", {}, "lines"),
        ("create_order", {"lines": [{"sku": "a", "parts": [{}]}]}, "sku"),
        ("create_order", {"lines": [], "created": "now"}, "created"),
        ("create_order", {"lines": [], "state": "lost"}, "state"),
        ("list_orders", {"limit": 0}, "limit"),
        ("list_orders", {"X-Shop-Key": "mine"}, "X-Shop-Key"),
    ]:
        reply = agent.call(f"shop.{tool}", **arguments)
        assert (reply.status_code, named in reply.json()["error"]["message"]) == (422, True), reply.text
    assert service.requests == []


@pytest.mark.parametrize("operations", [None, READS], ids=["all picked", "only the reads picked"])
def test_read_only_cannot_write_by_name_or_raw(workspace, service, operations):
    import_shop(workspace, service, operations=operations)
    agent = shop_agent(workspace, "read")

    refused = [
        agent.call("shop.purge_orders"),
        agent.call("shop.delete_order", id="1"),
        agent.call("shop.create_order", lines=[]),
        agent.call("shop.get_order", id="purge"),
        agent.call("shop.price_order", id="1/receipts"),
        agent.call("shop.request", path="/orders/purge"),
        *(
            agent.http.get(f"/http/shop/orders/{end}")
            for end in ("purge", "PURGE", "purge.json", "purge/", "%70urge")
        ),
        agent.http.head("/http/shop/orders/purge"),
        agent.http.get("/http/shop/undescribed"),
        agent.http.get("/http/shop/orders/1?_method=DELETE"),
        *(agent.http.post(f"/http/shop/orders{end}", json={}) for end in ("", "/", "/;x", "/1/receipts")),
        agent.http.delete("/http/shop/orders/1"),
    ]

    assert service.requests == []
    assert {reply.status_code for reply in refused} <= {403, 404, 422}
    expect(agent.call("shop.get_order", id="1"))
    expect(agent.call("shop.price_order", id="1"))
    expect(agent.http.get("/http/shop/orders/2"))
    assert [request.path for request in service.requests] == ["/v2/orders/1", "/v2/orders/1", "/v2/orders/2"]


def test_an_operation_is_a_write_until_it_is_confirmed(workspace, service):
    made = import_shop(workspace, service, reads=[])
    agent = shop_agent(workspace, "read")

    assert {operation["access"] for operation in made["operations"]} == {"write"}
    assert [agent.call("shop.list_orders").status_code, agent.http.get("/http/shop/me").status_code] == [
        403,
        403,
    ]
    assert service.requests == []


def test_a_connector_is_downloaded_replaced_and_deleted(each_workspace, service):
    api = each_workspace.api
    made = import_shop(each_workspace, service)
    rule = 'forbid (principal, action == Action::"http", resource in Server::"shop")'
    agent = shop_agent(each_workspace, policy={"tools": rule + ' when { resource.name == "purge_orders" };'})
    expect(agent.call("shop.who_am_i"))

    assert [(each["name"], "fetches nothing" in each["left_out"]) for each in made["left_out"]] == [
        ("legacy", True)
    ]
    assert [each["name"] for each in made["noted"]] == ["list_orders"]
    assert "shop" in [each["id"] for each in expect(api.get("/agent-templates"))["connectors"]]
    assert [each["id"] for each in expect(api.get("/connectors"))["items"]] == ["shop"]
    assert each_workspace.installation.new_workspace().api.get("/connectors/shop").status_code == 404
    assert expect(api.post("/credentials/shop-key/test", json={}))["ok"]

    text = expect(api.get("/connectors/shop"))["yaml"]
    renamed = api.put("/connectors/shop", json={"document": text.replace("purge_orders", "purge")})
    assert (renamed.status_code, renamed.json()["error"]["agents"]) == (409, [agent.name])
    expect(api.put("/connectors/shop", json={"document": text}))
    assert expect(api.get("/connectors/shop"))["yaml"] == text
    expect(api.put("/connectors/shop", json={"document": text.replace("/me", "/self")}))
    eventually(lambda: agent.call("shop.who_am_i") and service.requests[-1].path == "/v2/self")

    assert api.delete("/connectors/shop").json()["error"]["agents"] == [agent.name]
    expect(api.delete(f"/agents/{agent.name}"))
    assert api.delete("/connectors/shop").json()["error"]["credentials"] == ["shop-key"]
    expect(api.delete("/credentials/shop-key"))
    expect(api.delete("/connectors/shop"))
    assert api.get("/connectors/shop").status_code == 404


def test_an_import_that_replaces_can_be_run_from_the_start(workspace, service):
    for _ in range(2):
        import_shop(workspace, service, replace=True)

    log = expect(workspace.api.get("/changes", params={"q": "connector"}))["items"]
    assert [change["action"] for change in log] == ["connector.replaced", "connector.created"]


def test_a_replaced_address_does_not_get_the_credential(workspace, service):
    import_shop(workspace, service)
    agent = shop_agent(workspace)

    import_shop(workspace, service, url=service.url.replace("127.0.0.1", "localhost"), replace=True)

    assert "not bound" in agent.call("shop.who_am_i").json()["error"]["message"]
    assert service.requests == []


def test_bad_choices_name_their_field_and_save_nothing(workspace):
    for choices, status, field in [
        ({"id": "slack"}, 409, "id"),
        ({"id": "Not an id"}, 422, "id"),
        ({"url": "ftp://files.example.com"}, 422, "url"),
        ({"operations": ["list_order"]}, 422, "operations"),
        ({"operations": ["legacy"]}, 422, "operations"),
        ({"operations": []}, 422, "operations"),
        ({"reads": ["delete_order"]}, 422, "reads"),
        ({"auth": {"type": "header"}}, 422, "header"),
        ({"auth": {"type": "oauth2-refresh"}}, 422, "token_url"),
    ]:
        reply = workspace.api.post("/connector-imports", json={"document": SHOP.read_text(), **choices})
        assert (reply.status_code, reply.json()["error"]["field"]) == (status, field), choices
    assert expect(workspace.api.get("/connectors"))["items"] == []
