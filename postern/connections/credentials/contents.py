"""What a set of values means for a credential's row. Both the web process and workers use it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from postern.connections import catalog
from postern.connections.credentials import pasted, sealing
from postern.connections.models import Credential
from postern.errors import Invalid

Values = dict[str, str]


@dataclass(repr=False)
class Held:
    """What a row's sealed column holds: every value, or changes that lie over those in a store."""

    values: dict[str, str | None]  # None removes a key.
    whole: bool = True
    # The values that each change supersedes. Any other in the store was put there since, and wins.
    replaces: dict[str, list[str | None]] = field(default_factory=dict)

    @classmethod
    def unseal(cls, credential: Credential) -> Self:
        if not credential.sealed:
            return cls({}, whole=credential.store_id is None or not credential.keys)
        return cls(**sealing.unseal_json(credential.sealed, credential.sealing_context))

    def seal(self, credential: Credential) -> bytes:
        return sealing.seal_json(self, credential.sealing_context)

    def over(self, stored: Mapping[str, str]) -> Values:
        if self.whole:
            merged = self.values
        else:
            standing = {k: v for k, v in self.values.items() if stored.get(k) in self.replaces[k]}
            merged = {**stored, **standing}
        return {key: value for key, value in merged.items() if value is not None}


def clean(credential: Credential, given: Mapping[str, str]) -> Values:
    """Pasted values, trimmed and held to the connector's fields. An empty one counts as not given."""
    values = {key: value for key, value in pasted.values(given).items() if value}
    if credential.connector:
        return catalog.get(credential.connector, credential.workspace_id).clean_values(values)
    if not values:
        raise Invalid("Give at least one value that is not empty. Nothing was saved.", field="values")
    return values


def describe(credential: Credential, values: Mapping[str, str]) -> dict[str, Any]:
    """The columns that say, in the clear, what these values are."""
    connector = catalog.get(credential.connector, credential.workspace_id) if credential.connector else None
    return {"keys": sorted(values), "public_values": connector.public_values(values) if connector else {}}


def connector_origins(credential: Credential) -> set[str]:
    if not credential.connector:
        return set()
    return set(catalog.get(credential.connector, credential.workspace_id).origins(credential.public_values))


def columns(credential: Credential, given: Mapping[str, str]) -> dict[str, Any]:
    values = clean(credential, given)
    return {**describe(credential, values), "sealed": Held(dict(values)).seal(credential)}
