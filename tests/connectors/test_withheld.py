"""A read hands out no credential that the service keeps in an ordinary record."""

import asyncio
import json

import pytest
from multidict import CIMultiDict

from postern.connections.catalog.withholding import Withheld
from postern.connections.request import Reply, StreamedReply
from postern.slices import SLICE
from tests.connections.catalog.desk import connect
from tests.rig import secret
from tests.rig.mcp_clients import call, text
from tests.rig.mcp_servers import ScriptedServer, tool


def intent(value):
    link = f"https://hooks.example.com/3ds?payment_intent_client_secret={value}&source=s"
    return {"id": "pi_1", "client_secret": value, "next_action": {"url": link}, "amount": 5}


@pytest.mark.parametrize("count", [1, 2000])
def test_a_read_hides_a_payments_secret_and_the_write_that_makes_it_does_not(workspace, service, count):
    workspace.credential("key", {"token": secret()}, connector="stripe", origins=[service.url])
    stripe = {"name": "stripe", "connector": "stripe", "credential": "key", "url": service.url}
    agent = workspace.agent({"tools": [stripe | {"access": "write"}]})
    service.reply("*", "*", json=[intent("pi_1_secret_a")] * count)

    assert agent.http.get("/http/stripe/v1/payment_intents").json() == [intent("[redacted]")] * count
    assert agent.http.post("/http/stripe/v1/payment_intents").json() == [intent("pi_1_secret_a")] * count


def test_a_value_is_hidden_wherever_a_chunk_ends():
    body = b'{"client_secret": "%s", "client_secret_count": 1}' % (b"s" * 600)

    async def received(size):
        async def chunks():
            for start in range(0, len(body), size):
                yield body[start : start + size]

        reply = StreamedReply(200, CIMultiDict({"content-type": "application/json"}), chunks(), lambda: None)
        await Withheld(["client_secret"]).take_from(reply)
        return b"".join([chunk async for chunk in reply.chunks])

    for size in (1, 7, 300, 1000):
        assert asyncio.run(received(size)) == b'{"client_secret": "[redacted]", "client_secret_count": 1}'


def test_a_value_in_a_whole_reply_is_hidden_wherever_a_slice_ends():
    gap = b" " * 400
    for before in range(0, 1200, 7):
        start = b'{"client_secret_count": 1,%b"client_secret"%b:%b"' % (b" " * (SLICE - before), gap, gap)
        reply = Reply(200, CIMultiDict({"content-type": "application/json"}), start + b"s" * 300 + b'"}')

        asyncio.run(Withheld(["client_secret"]).take_from(reply))

        assert reply.body == start + b'[redacted]"}'


def test_a_reading_tool_of_an_mcp_server_hides_it_too(workspace, service):
    server = ScriptedServer(service, tool("stripe_api_read"))
    server.on_call = lambda _: {"content": [{"type": "text", "text": json.dumps(intent("pi_1_secret_a"))}]}
    workspace.credential("key", {"token": secret()}, origins=[service.url])
    stripe = {"name": "stripe", "connector": "stripe-mcp", "credential": "key", "url": server.url}
    agent = workspace.agent({"tools": [stripe | {"access": "read"}]})

    assert json.loads(text(call(agent, "stripe_stripe_api_read"))) == intent("[redacted]")


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.stripe.com/v1", "client_secret"),
        ("https://gitlab.com", "runners_token"),
        ("https://api.github.com", "temp_clone_token"),
        ("https://de.sentry.io", "invite_link"),
    ],
)
def test_a_plain_connection_withholds_what_the_connector_does(url, key):
    assert connect(url=url).withheld.without({key: "a"}) == {key: "[redacted]"}
