"""Calls whose argument or result is converted: their own time, and what they cost another agent."""

import statistics
from base64 import urlsafe_b64encode
from concurrent.futures import ProcessPoolExecutor

import orjson

from benchmarks.neighbours import prepare, send_prepared, slowest_beside, small_call
from benchmarks.service import prose
from benchmarks.stage import Row, items, items_agent, workspace_with_token

SIZES = 20_000, 20_000_000  # Base64 makes the second almost as long as a body may be.


def _raw_mail(size):
    return {"text": urlsafe_b64encode(f"To: a@example.com\n\n{prose(size)}".encode()).decode()}


def _text(size):
    return {"text": prose(size)}


def _size(size):
    return {"size": size}


WORK = {
    "Send mail": ("send_mail", _text),
    "Send raw mail, which policy reads": ("send_raw_mail", _raw_mail),
    "Read HTML mail as text": ("read_mail", _size),
    "Text as an Atlassian document": ("comment", _text),
    "A multipart upload": ("upload", _text),
    "A form": ("post_form", _text),
    "Pick fields from records, and withhold one": ("list_records", _size),
}


def formats(stage):
    with stage.postern(workers=1) as installation, ProcessPoolExecutor(1) as pool:
        small_call(small := items_agent(installation, stage.upstream))
        small.http.event_hooks = {}
        workspace = workspace_with_token(installation, stage.service)
        agent = workspace.agent({"tools": [items(stage.service, name="formats") | {"connector": "formats"}]})

        def timed(client, path, value):
            pool.submit(
                prepare, client.base_url, dict(client.headers), path, orjson.dumps(value), 200
            ).result()
            return slowest_beside(sending := pool.submit(send_prepared), small), sending.result()

        def row(name, client, path, make):
            runs = ([timed(client, path, make(size)) for _ in range(stage.rounds)] for size in SIZES)
            (_, short), (slowest, long) = (map(statistics.median, zip(*each, strict=True)) for each in runs)
            own = f"20 KB {short:.0f} ms; 20 MB {long:,.0f} ms"
            return Row(name, f"{own}; another agent's slowest call **{slowest:.0f} ms**")

        for name, (operation, make) in WORK.items():
            yield row(name, agent.http, f"/tools/formats.{operation}", make)
        agent = workspace.agent({"tools": [items(f"{stage.service}/sized")]})
        asked = {"connection": "items", "operation": "get_item"}
        path = f"agents/{agent.name}/try"
        yield row("API: try a call", workspace.api, path, lambda size: asked | {"arguments": {"id": size}})
