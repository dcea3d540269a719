"""Frees a long list or object a little at a time. Left alone, its last user would free it in one step."""

import sys
import threading
import time
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")

CHECK_SECONDS = 0.05
KEEP_SECONDS = 120  # Whatever is still in use by then is left to its users.
STEPS = 512

_kept: dict[int, tuple[Any, float]] = {}
_changing = threading.Lock()


def gradually(container: T) -> T:
    with _changing:
        if not _kept:
            threading.Thread(target=_free_the_unused, name="freeing", daemon=True).start()
        _kept[id(container)] = container, time.monotonic() + KEEP_SECONDS
    return container


def _free_the_unused() -> None:
    while True:
        time.sleep(CHECK_SECONDS)
        for key in list(_kept):
            # Two references are this module's own.
            is_unused = sys.getrefcount(_kept[key][0]) <= 2
            if is_unused or time.monotonic() > _kept[key][1]:
                runs = _runs_of(_kept[key][0]) if is_unused else []
                with _changing:
                    del _kept[key]
                    was_last = not _kept
                while runs:
                    runs.pop()
                if was_last:
                    return


def _runs_of(container: Any) -> list[list[Any]]:
    """These keep its members alive once it is gone. It is never changed, in case it has another user."""
    members = chain(container, container.values() if isinstance(container, dict) else ())
    return list(iter(lambda: list(islice(members, len(container) // STEPS + 1)), []))
