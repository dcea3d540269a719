"""What the record keeps of a model's reply: its tokens and its searches, and nothing that it said."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from postern import slices
from postern.calls.model.sieve import Json


class Usage(ABC):
    SIGNS: tuple[bytes, ...]  # A streamed event with none of these is passed on unread.

    def __init__(self) -> None:
        self.tokens: Json = {}
        self.searches: dict[str, Json] = {}
        self.error = ""

    @abstractmethod
    def read(self, event: Json) -> None:
        """Takes a whole reply, or one event of a stream."""

    def take(self, text: bytes) -> None:
        # A shape that we do not expect costs the record a detail. It must not cost the agent its answer.
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.read(slices.loads(text))

    def take_line(self, line: bytes) -> None:
        if line.startswith(b"data:") and any(sign in line for sign in self.SIGNS):
            self.take(line[5:])

    def count(self, reply: Json, inward: str, outward: str) -> None:
        if isinstance(error := reply.get("error"), dict):
            # Only its kind: its message may quote the prompt.
            self.error = str(error.get("code") or error.get("type"))[:100]
        usage = reply.get("usage") or {}
        names = {"input_tokens": inward, "output_tokens": outward}
        names |= {name: name for name in ("cache_read_input_tokens", "cache_creation_input_tokens")}
        self.tokens |= {
            ours: usage[theirs] for ours, theirs in names.items() if type(usage.get(theirs)) is int
        }

    def search(self, id: str, *, tool: str = "", query: Any = None, pages: Iterable[Json] = ()) -> None:
        search = self.searches.setdefault(id, {"tool": tool, "query": None, "pages": {}})
        if query and all(isinstance(each, str) for each in (query if isinstance(query, list) else [query])):
            search["query"] = query
        search["pages"] |= dict.fromkeys(each["url"] for each in pages if each.get("url"))

    def as_json(self) -> Json:
        searches = [search | {"pages": list(search["pages"])} for search in self.searches.values()]
        return self.tokens | ({"searches": searches} if searches else {})
