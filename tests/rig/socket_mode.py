"""A fake of Slack's Socket Mode, on loopback."""

import asyncio
import json
import secrets
import threading

from aiohttp import web

from tests.rig.markers import secret
from tests.rig.programs import eventually, free_port


class SocketMode:
    """A ticket opens one socket. `opens` and `posts` are what its two methods received."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.socket_url = f"ws://127.0.0.1:{self.port}/link"
        self.app_token = secret("xapp-")
        self.opens, self.posts, self.acknowledged, self.sockets = [], [], [], []
        self._tickets = set()
        self._loop = asyncio.new_event_loop()

    def __enter__(self):
        app = web.Application()
        app.router.add_post("/apps.connections.open", self._open)
        app.router.add_post("/chat.postMessage", self._post)
        app.router.add_get("/link", self._link)
        app.router.add_get("/moved", self._moved)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._run(self._runner.setup())
        self._run(web.TCPSite(self._runner, "127.0.0.1", self.port).start())
        return self

    def __exit__(self, *_):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def send(self, message):
        self._run(eventually(lambda: self.sockets, timeout=40)[-1].send_str(json.dumps(message)))

    def send_event(self, text, event_id=None, **fields):
        """Returns the envelope's id."""
        event = {"type": "app_mention", "channel": "C0SUPPORT", "user": "U1", "text": text, "ts": "1.10"}
        payload = {"event_id": event_id or f"Ev{secrets.token_hex(5)}", "event": event | fields}
        envelope_id = secrets.token_hex(8)
        self.send({"type": "events_api", "envelope_id": envelope_id, "payload": payload})
        return envelope_id

    def mention(self, text, event_id=None, **fields):
        """Waits until it is acknowledged."""
        envelope_id = self.send_event(text, event_id, **fields)
        eventually(lambda: envelope_id in self.acknowledged)

    def hang_up(self):
        self._run(self.sockets[-1].close())

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(20)

    async def _open(self, request):
        self.opens.append(request.headers.get("authorization"))
        if self.opens[-1] != f"Bearer {self.app_token}":
            return web.json_response({"ok": False, "error": "invalid_auth"})
        self._tickets.add(ticket := secret())
        return web.json_response({"ok": True, "url": f"{self.socket_url}?ticket={ticket}"})

    async def _post(self, request):
        self.posts.append(await request.json())
        return web.json_response({"ok": True, "ts": "2.20"})

    async def _moved(self, request):
        raise web.HTTPFound(f"/link?{request.query_string}")

    async def _link(self, request):
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello", "num_connections": len(self.sockets) + 1})
        self.sockets.append(socket)
        try:
            async for message in socket:
                self.acknowledged.append(message.json()["envelope_id"])
        finally:
            self.sockets.remove(socket)
        return socket
