"""How long single things take."""

import statistics
import time

from benchmarks.stage import Row, items, workspace_with_token


def approval(stage):
    with stage.postern(production=True) as production:
        for name, installation, goal in (("embedded", stage.embedded, 250), ("on Redis", production, 50)):
            workspace = workspace_with_token(installation, stage.service)
            agent = workspace.agent({"tools": [items(f"{stage.service}/clock", "approval")]})
            median = statistics.median(_approve_one(agent, number) for number in range(40))
            work = f"From Approve to the service receiving it, {name}: median"
            yield Row(work, f"**{median:.0f} ms**", f"{goal} ms; aim {goal // 2} ms", median <= goal)


def _approve_one(agent, number):
    agent.call("items.create_item", title=str(number))
    item = agent.workspace.pending()
    time.sleep(number % 7 / 100)  # So that approvals do not keep step with a poll.
    pressed_at = time.time()
    agent.workspace.approve(item)
    return (
        agent.http.get(f"/calls/{item['id']}?wait=20").json()["result"]["received_at"] - pressed_at
    ) * 1000


def model_stream(stage):
    model = {"provider": "anthropic", "credential": "token", "url": stage.service}
    agent = workspace_with_token(stage.embedded, stage.service).agent({"model": model})
    direct = stage.embedded.client(stage.service)
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "A question. " * 400}]}

    def first_byte(client, path):
        began = time.perf_counter()
        with client.stream("POST", path, json=body) as reply:
            chunks = reply.raise_for_status().iter_raw()
            next(chunks)
            waited = time.perf_counter() - began
            list(chunks)
        return waited * 1000

    pairs = [
        (first_byte(agent.http, "/model/v1/messages"), first_byte(direct, "/v1/messages")) for _ in range(100)
    ]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    yield Row(
        "A model's stream: first byte", f"**{ours - theirs:.1f} ms** after direct", "5 ms", ours - theirs <= 5
    )
