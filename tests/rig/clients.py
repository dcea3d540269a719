"""HTTP clients that keep every reply, to be searched for secrets."""

import ssl

import httpx

from tests.rig import markers

_NO_AUTHORITIES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading the system's takes longer than a test.

_replies = []


class _Copied(httpx.SyncByteStream):
    def __init__(self, stream):
        self.stream = stream
        self.copy = bytearray()

    def __iter__(self):
        for chunk in self.stream:
            self.copy += chunk
            yield chunk

    def close(self):
        self.stream.close()


def _keep(response):
    response.stream = _Copied(response.stream)
    _replies.append((response, response.stream.copy))


def client(base_url, token=None):
    return httpx.Client(
        base_url=base_url,
        headers={"Authorization": f"Bearer {token}"} if token else {},
        event_hooks={"response": [_keep]},
        timeout=60,
        trust_env=False,
        verify=_NO_AUTHORITIES,
    )


def expect(response):
    """The JSON of a reply that must have succeeded."""
    request = response.request
    assert response.is_success, f"{request.method} {request.url}: {response.status_code} {response.text}"
    return response.json() if response.content else None


def check_replies():
    replies = [_replies.pop() for _ in range(len(_replies))]
    for response, raw in replies:
        try:
            body = response.content
        except httpx.ResponseNotRead:
            body = raw
        text = f"{response.reason_phrase} {response.headers.raw} {body.decode(errors='replace')}"
        markers.assert_none_in(text, f"the reply to {response.request.method} {response.request.url}")
