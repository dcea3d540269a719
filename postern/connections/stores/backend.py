"""What every kind of store does. Each has a module of its name here, with a `Backend` class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

TIMEOUT = 5  # Seconds, for one request.
MARK = "postern-credential"  # The label by which Postern knows a secret of its own.


@dataclass(repr=False)
class Secret:
    content: str | Mapping[str, Any]
    mark: str = ""
    version: int = 0


class Problem(Exception):
    """Why a store failed, as a clause in our words: a library's own may quote a secret."""


class Backend(Protocol):
    """Blocking. `stores.access` keeps it off the loop, and decides what may be written."""

    def __init__(self, settings: Mapping[str, str], login: Mapping[str, str]) -> None: ...

    def read(self, path: str, *, with_mark: bool) -> Secret | None:
        """Some stores want a further permission to show the mark."""

    def create(self, path: str, values: Mapping[str, str], mark: str) -> None: ...

    def update(self, path: str, values: Mapping[str, str], old: Secret) -> None: ...

    def delete(self, path: str) -> None: ...

    def explain(self, error: Exception) -> str | None:
        """A clause for an error of its library."""


def explain_status(status: int | None) -> str:
    if status in (401, 403):
        return f"it refused Postern's login, or the login lacks a permission (HTTP {status})"
    if status == 409:
        return "the path is taken, perhaps by a deleted secret that can still be recovered (HTTP 409)"
    return f"it answered HTTP {status}"
