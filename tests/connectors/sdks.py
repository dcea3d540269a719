"""Has a provider's own SDK make the same calls to a recorder, and compares the requests."""

import json
import os
import subprocess
import sys
from urllib.parse import unquote

from tests.connectors import sources
from tests.connectors.descriptions import body_of, query_of
from tests.rig import Service

# In a process of its own, because an SDK may need other versions of our dependencies. An error is only
# printed: the request has been made by then, and the recorder's answer is not what the SDK expects.
_DRIVER = """
import json, sys, traceback, urllib.request
def recorder_only(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise PermissionError(f"The SDK must use `url`, not {arguments[0]}.")
sys.addaudithook(recorder_only)
setup, calls, origin, url = json.load(sys.stdin)
names = {"url": url}
exec(setup, names)
for call in calls:
    try:
        exec(call, names)
    except Exception:
        traceback.print_exc(limit=-1)
    urllib.request.urlopen(origin + "/end-of-call").read()
"""
_NODE_DRIVER = """
import dns from "node:dns";
import fs from "node:fs";
dns.lookup = (host) => { throw new Error(`The SDK must use url, not ${host}.`); };
const [setup, calls, origin, url] = JSON.parse(fs.readFileSync(0));
const client = await eval(`(async () => { let client; ${setup}; return client; })()`);
for (const call of calls) {
  const thrownLater = new Promise((_, reject) => process.once("uncaughtException", reject));
  try { await Promise.race([eval(call), thrownLater]); } catch (error) { console.error(String(error)); }
  process.removeAllListeners("uncaughtException");
  await fetch(origin + "/end-of-call");
}
process.exit();
"""


def requests_made(reference, calls, base_path):
    """For each call, the last request that it made, or None. Also returns what the SDK complained of."""
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    command, folder = [sys.executable, "-c", _DRIVER], None
    if reference["sdk"].startswith("npm:"):
        command = ["node", "--input-type=module", "-e", _NODE_DRIVER]
        folder = sources.fetch(reference["sdk"])[0]
    elif reference["sdk"] != "installed":
        environment["PYTHONPATH"] = str(sources.fetch(reference["sdk"])[0])
    with Service() as recorder:
        recorder.reply("*", "*", json={"ok": True})
        job = json.dumps([reference["client"], calls, recorder.url, recorder.url + base_path])
        run = subprocess.run(
            command,
            cwd=folder,
            input=job,
            text=True,
            capture_output=True,
            env=environment,
            timeout=120,
        )
    assert run.returncode == 0, run.stderr
    made, last = [], None
    for request in recorder.requests:
        if request.path == "/end-of-call":
            made.append(last)
        last = None if request.path == "/end-of-call" else request
    return made, run.stderr


def _loosely(value):
    if isinstance(value, dict | list):
        return json.dumps(value, sort_keys=True)
    return {"true": "1", "false": "0"}.get(str(value).lower(), str(value))


def _parameters(request, any_method):
    query, body = {}, body_of(request)
    for name, value in query_of(request):
        query[name] = f"{query[name]}&{value}" if name in query else value
    fields = body if isinstance(body, dict) else {"": body} if body else {}
    if any_method:  # Such a service reads the same arguments from a query, a form or JSON.
        return {f"query.{name}": _loosely(value) for name, value in (query | fields).items()}
    query = {name: value.lower() if value in ("True", "False") else value for name, value in query.items()}
    return {f"query.{n}": v for n, v in query.items()} | {f"body.{n}": v for n, v in fields.items()}


def differences(ours, theirs, *, any_method):
    problems = []
    if unquote(ours.path) != unquote(theirs.path) or (ours.method != theirs.method and not any_method):
        problems.append(f"the SDK sends {theirs.method} {theirs.path}")
    our, their = _parameters(ours, any_method), _parameters(theirs, any_method)
    return problems + [
        f"{name} is {our.get(name)!r}, and the SDK's {their.get(name)!r}"
        for name in sorted(our | their)
        if our.get(name) != their.get(name)
    ]
