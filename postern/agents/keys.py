"""Whose a key is, and when it was last used."""

import asyncio
import re

from django.utils import timezone

from postern.agents.models import AgentKey
from postern.errors import Unauthorized
from postern.runtime import loop, sweeps
from postern.runtime.cache import Cache
from postern.workspaces import tokens

PREFIX = "pst"
KEYS_A_QUERY = 500

FORM = re.compile(f"{PREFIX}_[0-9a-f]{{48}}")
_FORM_IN_BYTES = re.compile(FORM.pattern.encode())
_used: set[int] = set()
note_use = _used.add


def refusal() -> Unauthorized:
    return Unauthorized(
        "This is not the key of any agent, or it has been revoked. Nothing was sent. "
        f"An editor can issue a key ({PREFIX}_…) on the agent's page."
    )


def is_in(data: bytes) -> bool:
    return _FORM_IN_BYTES.search(data) is not None


def hidden(text: str) -> str:
    return FORM.sub("[redacted]", text) if PREFIX in text else text


def _owners_of(digests: set[str]) -> dict[str, tuple[int, int]]:
    rows = AgentKey.objects.filter(digest__in=digests, revoked_at=None)
    return {digest: (agent, key) for digest, agent, key in rows.values_list("digest", "agent_id", "pk")}


class _Lookup:
    """One query for all the keys that came during the last, so that wrong keys cannot fill the threads."""

    next: "_Lookup | None" = None
    _turn = asyncio.Lock()

    def __init__(self) -> None:
        self.digests: set[str] = set()
        self.owners = asyncio.ensure_future(self._ask())

    async def _ask(self) -> dict[str, tuple[int, int]]:
        async with self._turn:
            if _Lookup.next is self:
                _Lookup.next = None
            return await loop.blocking(_owners_of, self.digests)


async def _load_owner(key: str) -> tuple[int, int]:
    if FORM.fullmatch(key):
        if not (lookup := _Lookup.next) or len(lookup.digests) == KEYS_A_QUERY:
            lookup = _Lookup.next = _Lookup()
        lookup.digests.add(digest := tokens.digest(key))
        if owner := (await asyncio.shield(lookup.owners)).get(digest):
            return owner
    raise refusal()  # A cache keeps no errors, so wrong keys take no memory.


# The ids of a key's agent and of its row. These never change: the agent lists its revoked keys.
owners = Cache(_load_owner, size=50_000)


@sweeps.every(5)
def _save_last_use() -> None:
    if used := [_used.pop() for _ in range(len(_used))]:
        AgentKey.objects.filter(pk__in=used).update(last_used_at=timezone.now())
