"""HashiCorp Vault and OpenBao: the KV engine, version 2."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import hvac
from hvac import exceptions

from postern.connections.stores import dialing
from postern.connections.stores.backend import MARK, Problem, Secret, explain_status

_PROBLEMS = {
    exceptions.VaultDown: "it is sealed, or down for maintenance",
    exceptions.Forbidden: explain_status(403),
    exceptions.Unauthorized: explain_status(401),
    exceptions.InvalidRequest: "it refused the request (HTTP 400), as when another writer came first",
    exceptions.InvalidPath: "it has no KV version 2 engine at that mount",
}


class Backend:
    def __init__(self, settings: Mapping[str, str], login: Mapping[str, str]) -> None:
        self._mount = settings["mount"]
        self._login = login
        self._token_until = math.inf if "token" in login else -math.inf
        # Never None: hvac would then take the token of whoever runs the worker.
        token = login.get("token", "")
        self._client = hvac.Client(
            settings["url"], token, namespace=settings.get("namespace"), session=dialing.session()
        )
        self._kv = self._client.secrets.kv.v2

    def read(self, path: str, *, with_mark: bool) -> Secret | None:
        try:
            found = self._call(self._kv.read_secret_version, path, raise_on_deleted_version=False)["data"]
        except exceptions.InvalidPath as error:
            # Vault answers 404 for a wrong mount too, but then says more than an empty list of errors.
            if error.json != {"errors": []}:
                raise
            return None
        values, metadata = found["data"] or {}, found["metadata"]
        mark = values.get(MARK) or (metadata.get("custom_metadata") or {}).get(MARK, "")
        return Secret(values, mark, metadata["version"])

    def create(self, path: str, values: Mapping[str, str], mark: str) -> None:
        self.update(path, values, Secret({}, mark, version=0))
        # The mark among the values is written atomically. This one outlasts a person's `vault kv put`.
        with suppress(exceptions.Forbidden):
            self._call(self._kv.update_metadata, path, custom_metadata={MARK: mark})

    def update(self, path: str, values: Mapping[str, str], old: Secret) -> None:
        self._call(self._kv.create_or_update_secret, path, secret={**values, MARK: old.mark}, cas=old.version)

    def delete(self, path: str) -> None:
        self._call(self._kv.delete_metadata_and_all_versions, path)

    def explain(self, error: Exception) -> str | None:
        return _PROBLEMS.get(type(error))

    def _call(self, method: Callable[..., Any], path: str, **options: Any) -> Any:
        if time.monotonic() < self._token_until:
            try:
                return method(path, mount_point=self._mount, **options)
            except exceptions.Forbidden:
                if "token" in self._login:
                    raise
        self._sign_in()
        return method(path, mount_point=self._mount, **options)

    def _sign_in(self) -> None:
        try:
            reply = self._client.auth.approle.login(self._login["role_id"], self._login["secret_id"])
        except exceptions.InvalidRequest:
            raise Problem("it refused the AppRole's role ID or secret ID") from None
        self._token_until = time.monotonic() + (reply["auth"]["lease_duration"] or math.inf) * 0.8
