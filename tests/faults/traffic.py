"""Agents that write, a person who decides, and a service that notes what it receives."""

import itertools
import random
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

import httpx

from tests.rig import secret
from tests.rig.agents import POSTED, slack_spec

# Each kind of write: its agent's level and credential, and whether it carries an idempotency key.
KINDS = {
    "plain": ("write", "slack-bot", False),
    "keyed": ("write", "slack-bot", True),
    "stored": ("write", "in-vault", True),
    "held": ("approval", "slack-bot", False),
    "held-stored": ("approval", "in-vault", False),
    "forbidden": ("read", "slack-bot", False),
}
WEIGHTS = [30, 30, 10, 20, 5, 5]
GIVE_UP_SECONDS = 150


@dataclass
class Write:
    name: str
    kind: str
    approvable: bool
    answer: object = None  # The last status that its agent saw, or "cut off".
    held_as: str = ""  # The call that its agent was told is waiting.
    approval_sent_at: float = 0
    approval_confirmed: bool = False


class Traffic:
    def __init__(self, workspace, service, seed):
        self.workspace, self.service = workspace, service
        self.writes = {}
        self.received = defaultdict(list)
        self.behave = lambda _: POSTED
        self.done = threading.Event()
        self._random = random.Random(seed)
        self._turns = itertools.count()
        self._http = httpx.Client(timeout=100, trust_env=False, limits=httpx.Limits(max_connections=None))
        self._keys = {
            kind: workspace.agent(slack_spec(service, access, credential=credential)).key
            for kind, (access, credential, _) in KINDS.items()
        }
        service.handle("POST", "/chat.postMessage", self._receive)

    @staticmethod
    def add_credentials(workspace, service, vault):
        store = {"name": "vault", "kind": "vault", "prefix": "team", "settings": vault.settings}
        workspace.api.post("/stores", json=store | {"login": vault.login}).raise_for_status()
        options = {"connector": "slack", "origins": [service.url]}
        workspace.credential("slack-bot", {"token": secret("xoxb-")}, **options)
        workspace.credential("in-vault", {"token": secret("xoxb-")}, store="vault", **options)

    def new_write(self, kind=None):
        name, [chosen] = f"write-{len(self.writes)}", self._random.choices(list(KINDS), WEIGHTS)
        self.writes[name] = Write(name, kind or chosen, approvable=bool(kind) or self._random.random() < 0.9)
        return self.writes[name]

    def send(self, write):
        """Asks again wherever the manual says that this is safe, as an SDK would."""
        access, _, keyed = KINDS[write.kind]
        headers = {"Authorization": f"Bearer {self._keys[write.kind]}", "Prefer": "wait=2"}
        headers |= {"Idempotency-Key": write.name} if keyed else {}
        urls, deadline = self.workspace.installation.gateway_urls, time.monotonic() + GIVE_UP_SECONDS
        while time.monotonic() < deadline:
            url = f"{urls[next(self._turns) % len(urls)]}/tools/slack.post_message"
            try:
                reply = self._http.post(url, json={"channel": "C1", "text": write.name}, headers=headers)
            except httpx.ConnectError:
                time.sleep(0.1)
                continue
            except httpx.TransportError:
                write.answer = "cut off"
                if keyed or access != "write":
                    continue
                return
            write.answer = reply.status_code
            if reply.status_code == 428:
                write.held_as = reply.json()["error"]["call_id"]
            elif reply.status_code not in (409, 503):
                return
            time.sleep(0.2)
        write.answer = "gave up"

    def decide_until_done(self):
        with httpx.Client(
            base_url=self.workspace.api_url, headers=self.workspace.api.headers, timeout=60
        ) as api:
            while not self.done.wait(0.05):
                with suppress(httpx.HTTPError):
                    for item in api.get("/approvals?state=pending").raise_for_status().json()["items"]:
                        self._decide(api, item, self.writes[item["arguments"]["text"]])

    def _decide(self, api, item, write):
        if not write.approvable:
            api.post(f"/approvals/{item['id']}/deny", json={"reason": "No."})
            return
        write.approval_sent_at = write.approval_sent_at or time.time()
        approved = api.post(f"/approvals/{item['id']}/approve", json={"digest": item["digest"]})
        write.approval_confirmed |= approved.is_success

    def _receive(self, request):
        self.received[name := request.json["text"]].append(time.time())
        return self.behave(name)
