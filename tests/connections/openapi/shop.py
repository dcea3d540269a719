"""A small description with one of each difficulty."""

from pathlib import Path

from tests.rig import secret
from tests.rig.clients import expect

SHOP = Path(__file__).with_name("shop.yaml")
READS = ["who_am_i", "list_orders", "get_order", "price_order"]


def import_shop(workspace, service, **choices):
    body = {"document": SHOP.read_text(), "id": "shop", "url": f"{service.url}/v2", "reads": READS}
    return expect(workspace.api.post("/connector-imports", json=body | choices))


def shop_agent(workspace, access="write", key=None, **spec):
    workspace.credential("shop-key", {"token": key or secret()}, connector="shop")
    entry = {"name": "shop", "connector": "shop", "credential": "shop-key", "access": access}
    return workspace.agent({"tools": [entry], **spec})
