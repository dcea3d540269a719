"""A worker's use of stores: off the loop, within a time limit, and never over another's secret."""

import asyncio
import importlib
import json
import logging
import re
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from postern.connections.credentials import pasted, sealing
from postern.connections.models import Store
from postern.connections.network import addresses
from postern.connections.stores.backend import MARK, Backend, Problem, Secret
from postern.errors import Conflict, NotFound, Unavailable
from postern.runtime import events, loop
from postern.runtime.cache import Cache

T = TypeVar("T")
Values = dict[str, str]

PATIENCE = 18  # Seconds, for all the requests of one use.
_OBJECT_LIKE = re.compile(
    r"""["'\u2018\u201c][\w .-]+\\?["'\u2019\u201d]\s*:"""  # A key in quotes of any kind.
    r"""|^\{\s*["']?[\w.-]+\s*:([\s"']|.*\}$)""",  # A bare one, as a shell leaves it.
    re.DOTALL,
)

# At the debug level these log whole requests and replies.
for _library in ("azure", "boto3", "botocore", "google", "keyring", "msal", "urllib3"):
    logging.getLogger(_library).setLevel(logging.ERROR)


class Client:
    """One store. Its threads are its own, so that when it hangs nothing else waits."""

    def __init__(self, store: Store, login: Mapping[str, str]) -> None:
        self._store = store
        self._login = login
        self._threads = ThreadPoolExecutor(4, thread_name_prefix="store")
        self._making = threading.Lock()
        self._backend: Backend | None = None

    async def check(self) -> None:
        """Reads a path that need not exist, which takes only the least of permissions."""
        await self.read(f"{self._store.prefix}postern-check")

    async def read(self, path: str, *, with_mark: bool = False) -> tuple[Values, str]:
        """Its values, which are empty if nothing is there, and its mark."""

        def read(backend: Backend) -> tuple[Values, str]:
            secret = backend.read(path, with_mark=with_mark)
            return (_values(secret), secret.mark) if secret else ({}, "")

        return await self._use(read)

    async def write(self, path: str, mark: str, change: Callable[[Values], Values]) -> bool:
        """Writes what `change` makes of the values there. True once a read shows them."""

        def write(backend: Backend) -> bool:
            old = backend.read(path, with_mark=True)
            if old and old.mark != mark:
                raise Conflict(
                    f"The store '{self._store.name}' has a secret at {path} that is not this credential's. "
                    "Postern did not overwrite it.",
                    code="path_taken",
                    field="path",
                )
            stored = _values(old) if old else {}
            wanted = change(stored)
            if wanted == stored:
                return True
            backend.update(path, wanted, old) if old else backend.create(path, wanted, mark)
            new = backend.read(path, with_mark=False)
            return new is not None and change(_values(new)) == _values(new)

        return await self._use(write)

    async def remove(self, path: str, mark: str) -> None:
        def remove(backend: Backend) -> None:
            if (old := backend.read(path, with_mark=True)) and old.mark == mark:
                backend.delete(path)

        await self._use(remove)

    async def _use(self, work: Callable[[Backend], T]) -> T:
        await addresses.guard.learn()
        try:
            async with asyncio.timeout(PATIENCE):
                return await asyncio.get_running_loop().run_in_executor(self._threads, self._run, work)
        except TimeoutError:
            raise self._failure("it did not answer in time", code="store_timed_out") from None

    def _run(self, work: Callable[[Backend], T]) -> T:
        try:
            with self._making:
                self._backend = self._backend or self._make_backend()
            return work(self._backend)
        except (Conflict, Unavailable):
            raise
        except Exception as error:  # Each library has errors of its own, and none may reach a log.
            failure = self._explain(error)
        raise failure

    def _make_backend(self) -> Backend:
        kind = self._store.kind
        try:
            backend: type[Backend] = importlib.import_module(f"{__package__}.{kind}").Backend
        except ImportError:
            raise Problem(f"the worker lacks its library (pip install 'postern[{kind}]')") from None
        return backend(self._store.settings, self._login)

    def _explain(self, error: Exception) -> Unavailable:
        for cause in reversed(list(_chain(error))):
            if isinstance(cause, Problem):
                return self._failure(str(cause))
            if isinstance(cause, ssl.SSLCertVerificationError):
                return self._failure("its certificate is not trusted (see SSL_CERT_FILE)")
            if isinstance(cause, TimeoutError):
                return self._failure("it did not answer in time", code="store_timed_out")
            if isinstance(cause, UnicodeError):
                return self._failure("the secret is not UTF-8 text")
            if isinstance(cause, OSError) and cause.errno:
                return self._failure(f"it could not be reached ({cause.strerror})")
        known = self._backend and self._backend.explain(error)
        return self._failure(known or f"its library raised {type(error).__name__}")

    def _failure(self, reason: str, code: str = "store_unavailable") -> Unavailable:
        return Unavailable(f"The store '{self._store.name}' cannot be used: {reason}.", code=code)


async def _connect(store_id: int) -> Client:
    store = await loop.blocking(Store.objects.filter(pk=store_id).first)
    if store is None:
        raise NotFound("The store was deleted.")
    if not store.sealed_login:
        return Client(store, {})
    return Client(store, await loop.blocking(sealing.unseal_json, store.sealed_login, store.sealing_context))


_clients = Cache(_connect)
client = _clients.get
events.subscribe("store", lambda key: _clients.drop(int(key)))


def _values(secret: Secret) -> Values:
    """A JSON object gives a value for each key. Any other text is the one value `token`."""
    content = secret.content
    if isinstance(content, str):
        text = pasted.trim(content)
        try:
            content = json.loads(text) if text.startswith("{") and ":" in text else {"token": text}
        except (ValueError, RecursionError):
            if _OBJECT_LIKE.search(text):  # As one token, it would carry all of its values to the service.
                raise Problem("the secret looks like a JSON object, but is not valid JSON") from None
            content = {"token": text}
    texts = {
        key: pasted.trim(value) if isinstance(value, str) else json.dumps(value)
        for key, value in content.items()
        if value is not None and key != MARK and pasted.is_name(key)
    }
    return {key: text for key, text in texts.items() if text}


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
