"""Slack mentions, from a fake of Socket Mode to an agent."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.rig import Installation, eventually, manual, secret
from tests.rig.agents import refusal, slack_spec
from tests.rig.clients import expect
from tests.rig.socket_mode import SocketMode


@pytest.fixture
def fake():
    with SocketMode() as fake:
        yield fake


@pytest.fixture
def listener(fake):
    """Makes agents that have an app-level token, and deletes them, so that workers stop dialling."""
    agents = []

    def make(workspace, app_token=fake.app_token, credential="slack-bot"):
        values = {"token": secret("xoxb-"), "app_token": app_token}
        workspace.credential(credential, values, connector="slack", origins=[fake.url])
        agents.append(workspace.agent(slack_spec(fake, "write", credential=credential)))
        return agents[-1]

    yield make
    for agent in agents:
        if agent.workspace.installation.processes[0].running:
            agent.workspace.api.delete(f"/agents/{agent.name}")


def ask(agent, http=None, **arguments):
    return (http or agent.http).post("/tools/slack.next_mentions", json={"wait": 0, **arguments})


def read(agent, http=None, **arguments):
    return expect(ask(agent, http, **arguments))["result"]


def begin_waiting(pool, agent, **arguments):
    def waits():
        return agent.workspace.installation.logs().count("Waiting for mentions:")

    before = waits()
    waiting = pool.submit(read, agent, wait=50, **arguments)
    eventually(lambda: waits() > before)
    return waiting


def texts(answer):
    return [mention["text"] for mention in answer["mentions"]]


def credential(workspace):
    return expect(workspace.api.get("/credentials/slack-bot"))


def set_token(workspace, value):
    expect(workspace.api.patch("/credentials/slack-bot", json={"values": {"app_token": value}}))


def test_an_agent_waits_for_a_mention_and_answers_in_its_thread(workspace, fake, listener):
    agent = listener(workspace)
    with ThreadPoolExecutor() as pool:
        waiting = begin_waiting(pool, agent)
        spare = expect(workspace.api.post(f"/agents/{agent.name}/keys", json={}))
        expect(workspace.api.delete(f"/agents/{agent.name}/keys/{spare['id']}"))  # No reason to end the wait.
        workspace.installation.hearing.catch_up()
        fake.mention("<@U0> Grüße", "Ev1")
        first = waiting.result(30)
    [mention] = first["mentions"]
    assert mention == {
        "channel": "C0SUPPORT",
        "user": "U1",
        "text": "<@U0> Grüße",
        "ts": "1.10",
        "thread_ts": "1.10",
    }
    expect(
        agent.call(
            "slack.post_message", channel=mention["channel"], thread_ts=mention["thread_ts"], text="Hi"
        )
    )
    assert fake.posts == [{"channel": "C0SUPPORT", "text": "Hi", "thread_ts": "1.10"}]

    fake.mention("<@U0> Grüße", "Ev1")
    fake.mention("No mention", type="message")
    assert read(agent, cursor=first["cursor"], wait=1) == {"mentions": [], "cursor": first["cursor"]}
    fake.mention(f"Is {fake.app_token} yours?", ts="3.30", thread_ts="1.10")
    fake.mention("Odd \0 \ud83d")
    second = read(agent, cursor=first["cursor"], limit=1)
    assert (texts(second), second["mentions"][0]["thread_ts"]) == (["Is [redacted] yours?"], "1.10")
    assert texts(read(agent, cursor=second["cursor"])) == ["Odd \0 ?"]
    assert len(read(agent)["mentions"]) == 3
    assert fake.opens == [f"Bearer {fake.app_token}"]

    for cursor in "soon", "9" * 18:
        assert refusal(ask(agent, cursor=cursor)) == (422, "invalid_arguments")
    expect(workspace.api.delete(f"/agents/{agent.name}"))
    eventually(lambda: not fake.sockets)


def test_it_is_listed_decided_and_recorded_as_a_read(workspace, fake, listener):
    agent = listener(workspace)
    assert "next_mentions" in agent.http.get("/tools").text
    assert "next_mentions" in workspace.api.get(f"/agents/{agent.name}/abilities").text
    connectors = expect(workspace.api.get("/agent-templates"))["connectors"]
    [operations] = [each["operations"] for each in connectors if each["id"] == "slack"]
    assert [each["access"] for each in operations if each["id"] == "slack.next_mentions"] == ["read"]
    reader = workspace.agent(slack_spec(fake, "read"))
    assert read(reader) == {"mentions": [], "cursor": "0"}
    forbid = (
        'forbid (principal, action == Action::"http", resource) when { resource.name == "next_mentions" };'
    )
    reader.update(slack_spec(fake, "read", policy=forbid))
    assert refusal(ask(reader)) == (403, "denied")
    recorded = [(call["operation"], call["state"]) for call in workspace.calls(agent=reader.name)]
    assert recorded == [("next_mentions", "denied"), ("next_mentions", "succeeded")]
    expect(workspace.api.delete(f"/agents/{reader.name}"))


def test_an_agent_that_is_paused_while_it_waits_gets_nothing(workspace, fake, listener):
    agent = listener(workspace)
    with ThreadPoolExecutor() as pool:
        waiting = begin_waiting(pool, agent)
        expect(workspace.api.post(f"/agents/{agent.name}/pause"))
        workspace.installation.hearing.catch_up()
        fake.mention("While paused")
        assert texts(waiting.result(30)) == []
    expect(workspace.api.post(f"/agents/{agent.name}/resume"))
    assert texts(eventually(lambda: read(agent))) == ["While paused"]


def test_a_bad_token_shows_until_it_is_mended_or_removed(workspace, fake, listener):
    agent = listener(workspace, secret("xapp-"))
    response = ask(agent, wait=20)
    assert refusal(response) == (502, "mentions_unavailable")
    assert "app-level token" in response.text
    assert credential(workspace)["health"] == "failing"
    assert "invalid_auth" in credential(workspace)["health_message"]

    set_token(workspace, fake.app_token)
    fake.mention("Mended")
    assert texts(read(agent)) == ["Mended"]
    assert credential(workspace)["health"] == "unknown"

    set_token(workspace, "")
    eventually(lambda: not fake.sockets)
    eventually(lambda: ask(agent).status_code == 409)
    assert refusal(ask(agent)) == (409, "no_app_token")


@pytest.mark.parametrize(
    ("address", "reason"),
    [("wss://127.0.0.1:{}/link", "is a loopback address"), ("ws://localhost:{}/link", "is not encrypted")],
)
def test_a_socket_at_another_origin_must_be_public_and_encrypted(workspace, fake, listener, address, reason):
    fake.socket_url = address.format(fake.port)
    listener(workspace)
    eventually(lambda: reason in credential(workspace)["health_message"])
    assert not fake.sockets


def test_a_sockets_redirect_is_not_followed(workspace, fake, listener):
    fake.socket_url = fake.socket_url.replace("link", "moved")
    listener(workspace)
    eventually(lambda: "answered 302" in credential(workspace)["health_message"])
    assert not fake.sockets


def test_a_socket_that_ends_is_replaced_with_a_new_ticket(workspace, fake, listener):
    agent = listener(workspace)
    fake.send({"type": "disconnect", "reason": "refresh_requested"})
    eventually(lambda: len(fake.opens) == 2 and fake.sockets)
    fake.hang_up()
    eventually(lambda: len(fake.opens) == 3 and fake.sockets)
    fake.mention("Still here")
    assert (texts(read(agent)), len(fake.sockets)) == (["Still here"], 1)


def test_credentials_with_one_token_each_get_every_mention(workspace, fake, listener):
    agents = [listener(workspace), listener(workspace, credential="again")]
    eventually(lambda: len(fake.sockets) == 2)
    fake.mention("For both")
    assert [texts(read(agent)) for agent in agents] == [["For both"], ["For both"]]


def test_a_burst_keeps_its_order(workspace, fake, listener):
    agent, sent = listener(workspace), [str(number) for number in range(60)]
    envelopes = [fake.send_event(text) for text in sent]
    eventually(lambda: set(envelopes) <= set(fake.acknowledged))
    assert texts(read(agent, limit=100)) == sent


def test_on_postgresql_none_is_acknowledged_before_it_is_stored_or_skipped(production, fake, listener):
    workspace = production.new_workspace()
    agent = listener(workspace)
    eventually(lambda: fake.sockets)
    with psycopg.connect(production.postgresql.url) as database:
        database.execute("LOCK TABLE calls_mention")
        held = fake.send_event("held")
        blocked = "SELECT 1 FROM pg_locks WHERE relation = 'calls_mention'::regclass AND NOT granted"
        eventually(lambda: production.sql(blocked))
        time.sleep(0.3)  # For an acknowledgement that was sent too early to arrive.
        assert held not in fake.acknowledged
    eventually(lambda: held in fake.acknowledged)

    def follow(url):
        seen, cursor, http = [], "", production.client(url, agent.key)
        while len(seen) < 61 and (answer := read(agent, http, cursor=cursor, wait=20))["mentions"]:
            seen, cursor = seen + texts(answer), answer["cursor"]
        return seen

    with ThreadPoolExecutor() as pool:
        following = pool.map(follow, production.gateway_urls)
        for number in [*range(60)] * 2:
            fake.send_event(str(number), f"Ev{number}")
        one, other = following
    assert one == other
    assert sorted(one) == sorted(["held", *map(str, range(60))])
    assert len(fake.opens) == 1


def test_another_worker_takes_over_and_a_stop_ends_a_wait(tmp_path, fake, listener, service):
    proxy = {"HTTPS_PROXY": service.url, "HTTP_PROXY": service.url}  # Slack's client would use it.
    with Installation(tmp_path, env=proxy) as installation, ThreadPoolExecutor() as pool:
        agent = listener(installation.new_workspace())
        fake.mention("Old")
        fake.mention("Before", "Ev1")
        [[owner]] = installation.sql("SELECT worker FROM calls_feed")
        pid = int(owner.rpartition("-")[2])
        assert pid in installation.worker_pids()
        installation.sql("UPDATE calls_mention SET created_at = '2020-01-01' WHERE event_id != 'Ev1'")
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: len(fake.opens) == 2 and fake.sockets)
        fake.mention("Before", "Ev1")
        fake.mention("After")
        # The worker that replaces the dead one prunes as it starts.
        eventually(lambda: texts(read(agent)) == ["Before", "After"])
        assert (len(fake.opens), len(fake.sockets), service.requests) == (2, 1, [])

        waiting = begin_waiting(pool, agent, cursor=read(agent)["cursor"])
        installation.up.popen.terminate()
        assert texts(waiting.result(30)) == []


def test_the_manuals_example_gets_the_answer_that_it_shows(workspace, fake, listener):
    agent = listener(workspace)
    [curl] = manual.examples("docs/mentions.md", "sh")
    [shown] = json.loads(*manual.examples("docs/mentions.md", "json"))["result"]["mentions"]
    fake.mention("Earlier")
    cursor = read(agent)["cursor"]
    fake.mention(shown["text"], user=shown["user"], ts=shown["ts"])

    said = manual.shell(
        workspace.installation, curl.replace("1798885357000041", cursor), POSTERN_KEY=agent.key
    )

    assert json.loads(said) == {"result": {"mentions": [shown], "cursor": str(int(cursor) + 1)}}
