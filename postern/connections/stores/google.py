"""Google Secret Manager, over REST."""

import json
from collections.abc import Mapping
from typing import Any

import google.auth
from google.api_core.exceptions import GoogleAPICallError, NotFound
from google.auth.exceptions import DefaultCredentialsError, RefreshError
from google.cloud.secretmanager import SecretManagerServiceClient
from google.cloud.secretmanager_v1.services.secret_manager_service.transports import (
    SecretManagerServiceRestTransport,
)
from google.oauth2.service_account import Credentials

from postern.connections.stores import dialing
from postern.connections.stores.backend import MARK, Problem, Secret, explain_status

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


class Backend:
    def __init__(self, settings: Mapping[str, str], login: Mapping[str, str]) -> None:
        self._project = f"projects/{settings['project']}"
        identity = _service_account(login["service_account"]) if login else google.auth.default(_SCOPES)[0]
        host = settings.get("url", "secretmanager.googleapis.com")
        transport = SecretManagerServiceRestTransport(host=host, credentials=identity)
        # The transport takes no session, so its own is guarded in place.
        dialing.guard(transport._session)
        # A key file names its own token address. The worker's identity comes from the metadata address.
        if login:
            dialing.guard(transport._session._auth_request_session)
        self._client = SecretManagerServiceClient(transport=transport)

    def read(self, path: str, *, with_mark: bool) -> Secret | None:
        name, secret = self._name(path), None
        try:
            if with_mark:  # First, since a secret whose creation was cut short has a mark and no version.
                secret = Secret("", self._client.get_secret(name=name).labels.get(MARK, ""))
            version = self._client.access_secret_version(name=f"{name}/versions/latest", retry=None)
        except NotFound:
            return secret
        return Secret(version.payload.data.decode(), secret.mark if secret else "")

    def create(self, path: str, values: Mapping[str, str], mark: str) -> None:
        secret = {"replication": {"automatic": {}}, "labels": {MARK: mark}}
        self._client.create_secret({"parent": self._project, "secret_id": path, "secret": secret})
        self.update(path, values, Secret(""))

    def update(self, path: str, values: Mapping[str, str], old: Secret) -> None:
        payload = {"data": json.dumps(values).encode()}
        self._client.add_secret_version({"parent": self._name(path), "payload": payload})

    def delete(self, path: str) -> None:
        self._client.delete_secret(name=self._name(path))

    def explain(self, error: Exception) -> str | None:
        if isinstance(error, GoogleAPICallError):
            return explain_status(error.code and int(error.code))
        if isinstance(error, RefreshError):
            return "Google's sign-in is down" if error.retryable else "Google refused Postern's login"
        return "the worker has no Google identity" if isinstance(error, DefaultCredentialsError) else None

    def _name(self, path: str) -> str:
        return f"{self._project}/secrets/{path}"


def _service_account(key_file: str) -> Any:
    """Only this type of file: the others can make the library read files, or run programs."""
    try:
        return Credentials.from_service_account_info(json.loads(key_file), scopes=_SCOPES)  # type: ignore[no-untyped-call]
    except (ValueError, TypeError, AttributeError):
        raise Problem("its login is not the JSON key file of a service account") from None
