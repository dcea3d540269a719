"""How a worker saves tokens. Each is safe in the credential's row before any store is asked."""

from collections.abc import Callable, Iterable, Mapping

from django.db import transaction

from postern.connections.credentials import opened, pasted, rows, writing
from postern.connections.credentials.contents import Held
from postern.connections.models import Credential
from postern.connections.stores import actions as stores
from postern.errors import Conflict
from postern.runtime import loop

Also = Callable[[Credential], None]  # Runs inside the transaction that saves the row.

REMEMBERED = 20  # How many superseded values of one key a store may still be holding.


async def update_values(credential_id: int, changes: Mapping[str, str | None], *, revision: int) -> None:
    """Raises Conflict if its values were changed after `revision`, and NotFound if it was deleted."""
    seen = await opened.latest(credential_id)

    @transaction.atomic
    def save() -> Credential:
        credential = rows.locked(credential_id)
        if credential.revision != revision:
            raise Conflict(f"The credential '{credential.name}' was changed meanwhile.")
        held = Held.unseal(credential)
        held.values.update(changes)
        for key in changes if credential.store_id else ():
            earlier = held.replaces.get(key, [])[-REMEMBERED:]
            held.replaces[key] = [*earlier, (seen.stored or {}).get(key), seen.values.get(key)]
        credential.sealed = held.seal(credential)
        credential.keys = sorted(key for key in {*credential.keys, *changes} if changes.get(key, True))
        credential.revision += 1
        credential.save(update_fields=["sealed", "keys", "revision"])
        rows.announce(credential)
        return credential

    _saved(await loop.blocking(save))


async def create_beside(
    client_credential_id: int | None,
    name: str,
    values: Mapping[str, str],
    *,
    workspace_id: int,
    connector: str = "",
    origins: Iterable[str] = (),
    public_values: Mapping[str, str] | None = None,
    created_by_id: int | None = None,
    also: Also | None = None,
) -> Credential:
    """A new credential next to the client's, or in the default store if there is no client."""

    @transaction.atomic
    def save() -> Credential:
        client = rows.read(client_credential_id) if client_credential_id else None
        credential = Credential(
            workspace_id=workspace_id,
            name=pasted.name(name),
            connector=connector,
            origins=pasted.origins(origins),
            public_values=dict(public_values or {}),
            created_by_id=created_by_id,
            store=client.store if client else stores.named_or_default("", workspace_id),
        )
        rows.place_own(credential, beside=client.path if client else "")
        rows.insert(credential)
        rows.fill(credential, values)
        credential.save()
        if also:
            also(credential)
        return credential

    return _saved(await loop.blocking(save))


async def replace_all(
    credential_id: int,
    values: Mapping[str, str],
    *,
    public_values: Mapping[str, str] | None = None,
    created_by_id: int | None = None,
    also: Also | None = None,
) -> Credential:
    """A secret that Postern did not write stays as it is, and the credential moves next to it."""

    @transaction.atomic
    def save() -> Credential:
        credential = rows.locked(credential_id)
        if not credential.written_by_postern:
            rows.place_own(credential, beside=credential.path)
        credential.created_by_id = created_by_id
        credential.exposed_keys = []  # Whoever signed in has not agreed to hand their token to an agent.
        if public_values is not None:
            credential.public_values = dict(public_values)
        rows.fill(credential, values)
        rows.save_changed(credential)
        if also:
            also(credential)
        return credential

    return _saved(await loop.blocking(save))


def _saved(credential: Credential) -> Credential:
    opened.drop(credential.pk)
    if credential.waits_for_store:
        loop.spawn(writing.write_if_free(credential.pk))
    return credential
