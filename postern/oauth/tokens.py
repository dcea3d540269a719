"""The credential that every call carries. Where it is OAuth, a live access token stands in for it."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, fields

from postern.connections import auth
from postern.connections.auth import Authorization
from postern.connections.connection import Connection
from postern.connections.credentials import opened
from postern.connections.credentials.opened import Opened
from postern.connections.request import Reply, StreamedReply
from postern.errors import Unavailable
from postern.oauth import refresh, sources
from postern.oauth.refresh import AccessToken, Superseded
from postern.runtime import loop


@dataclass(frozen=True, slots=True, eq=False)
class _WithToken(Authorization):
    token: AccessToken = field(repr=False)
    revoked_signs: tuple[bytes, ...]


_FOR_EVER = AccessToken("", math.inf)
_ready: dict[tuple[int, str], tuple[Opened, AccessToken, Authorization | None]] = {}


async def authorization(connection: Connection) -> Authorization | None:
    if connection.credential is None:
        return None
    credential = await opened.get(connection.workspace_id, connection.credential)
    ready = _ready.get((credential.id, connection.identity))
    if ready and ready[0] is credential and not ready[1].rejected and ready[1].until > time.time():
        opened.mark_used(credential)
        return ready[2]
    for _ in range(3):
        try:
            made = await _make(connection, credential)
        except Superseded:
            opened.drop(credential.id)
            credential = await opened.get(connection.workspace_id, connection.credential)
        else:
            token = made.token if isinstance(made, _WithToken) else _FOR_EVER
            _ready[credential.id, connection.identity] = credential, token, made
            opened.mark_used(credential)
            return made
    raise Unavailable(f"The credential '{credential.name}' keeps changing, so nothing was sent. Try again.")


def is_refusal(authorization: Authorization | None, reply: Reply | StreamedReply) -> bool:
    """Whether the service refuses the token. Slack says so with status 200, and Facebook with 400."""
    if reply.status == 401:
        return True
    if not isinstance(authorization, _WithToken) or not isinstance(reply, Reply):
        return False
    body = reply.body
    return (
        len(body) < 1000 and b'"error":' in body and any(sign in body for sign in authorization.revoked_signs)
    )


def rejected(connection: Connection, authorization: Authorization | None) -> bool:
    """Drops an access token that the service refused, and says whether asking for another may help."""
    if not isinstance(authorization, _WithToken) or authorization.token.believed_until > time.time():
        return False
    authorization.token.rejected = True
    return True


def forget(credential_id: str) -> None:
    for key in [key for key in _ready if str(key[0]) == credential_id]:
        del _ready[key]


async def _make(connection: Connection, credential: Opened) -> Authorization | None:
    source = await loop.blocking(sources.of, credential, connection)
    if source is None:
        return await opened.authorization(connection)
    opened.check_bound(credential, connection.origin)
    token = await refresh.access_token(credential, source)
    made = auth.authorization(
        connection.auth,
        _for_services(credential.values),
        origins=credential.origins,
        secrets=[value for value in credential.secrets if value != credential.values.get("client_id")],
        path_keys=connection.path_keys,
        access_token=token.value,
    )
    signs = tuple(sign.encode() for sign in source.provider.revoked_signs)
    parts = {part.name: getattr(made, part.name) for part in fields(made)}
    return _WithToken(token=token, revoked_signs=signs, **parts)


def _for_services(values: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in values.items() if key not in sources.FOR_THE_PROVIDER_ALONE}
