"""The patterns under which raw requests count as reads, cut so that none takes in another operation."""

from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from re import sub
from typing import NamedTuple
from urllib.parse import unquote

from postern.connections.openapi.description import Endpoint
from postern.connections.openapi.operations import VARIABLE


class Route(NamedTuple):
    method: str
    segments: tuple[str, ...]
    spans: bool  # Its last segment may be several.

    @classmethod
    def of(cls, endpoint: Endpoint) -> "Route":
        path = unquote(VARIABLE.sub("*", endpoint.path.partition("#")[0].partition("?")[0]))
        segments = tuple(filter(None, sub(r"[{}*\s]+", "*", path).split("/")))
        spans = endpoint.operation.get("request", {}).get("path", "").endswith("|segments}")
        return cls(endpoint.method, segments, spans)

    @property
    def pattern(self) -> str:
        return f"{self.method} /{'/'.join(self.segments)}{'/**' if self.spans else ''}".strip()

    @property
    def handler(self) -> str:
        """Servers answer a HEAD by running the GET."""
        return self.method.replace("HEAD", "GET")


class Writes:
    """The routes that are not reads, indexed so that thousands need not each be compared with thousands."""

    def __init__(self) -> None:
        self._all: list[tuple[Route, Endpoint]] = []
        self._by_handler: dict[str, set[int]] = defaultdict(set)
        self._fixed_at: dict[int, set[int]] = defaultdict(set)
        self._with_word: dict[tuple[int, str], set[int]] = defaultdict(set)

    def add(self, route: Route, endpoint: Endpoint) -> None:
        number = len(self._all)
        self._all.append((route, endpoint))
        self._by_handler[route.handler].add(number)
        for position, word in _words(route):
            self._fixed_at[position].add(number)
            self._with_word[position, word].add(number)

    def near(self, read: Route) -> list[tuple[Route, Endpoint]]:
        found = self._by_handler[read.handler]
        for position, word in _words(read):
            found = (found - self._fixed_at[position]) | (found & self._with_word[position, word])
        return [self._all[number] for number in sorted(found)]


def _words(route: Route) -> list[tuple[int, str]]:
    return [(position, word) for position, word in enumerate(_folded(route)) if "*" not in word]


def exceptions(read: Route, writes: Iterable[tuple[Route, Endpoint]]) -> list[str] | Endpoint:
    """What to take out of a read's pattern, or else the write that it cannot be told from."""
    found = []
    for write, endpoint in writes:
        shared = _overlap(read, write)
        if shared is None:
            continue
        if _folded(read) == _folded(write) and write.method in (read.method, "GET"):
            return endpoint
        # A server prefers `/items/search` to `/items/{id}`, so the narrower of the two keeps its meaning.
        if shared != read.segments or _folded(read) == _folded(write):
            found.append(Route(write.method, shared, read.spans and write.spans).pattern)
    return found


def _folded(route: Route) -> list[str]:
    return [segment.lower() for segment in route.segments]


def _overlap(read: Route, write: Route) -> tuple[str, ...] | None:
    length = max(len(read.segments), len(write.segments))
    ours, theirs = (r.segments + ("*",) * (length - len(r.segments)) * r.spans for r in (read, write))
    if len(ours) != len(theirs):
        return None
    shared = []
    for one, other in zip(ours, theirs, strict=True):
        if (segment := _narrower(one, other)) is None:
            return None
        shared.append(segment)
    return tuple(shared)


def _narrower(read: str, write: str) -> str | None:
    if read == write or write == "*":
        return read
    if "*" not in read:
        return read if _fits(read, write) else None
    if "*" not in write:
        return write if _fits(write, read) or _fits(f"{write}.{read.rpartition('.')[2]}", read) else None
    return write  # Two segments that both hold variables are taken to overlap.


def _fits(text: str, segment: str) -> bool:
    return fnmatchcase(text.lower(), segment.lower().replace("[", "[[]"))
