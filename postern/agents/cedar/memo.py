"""An edit changes one rule of hundreds, so what was worked out about the others is kept."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

MAX_CHARACTERS = 1024 * 1024  # Of rules, for each function: four of the largest policies.

Result = TypeVar("Result")


def by_text(function: Callable[[str], Result]) -> Callable[[str], Result]:
    """Bounded by size, which `lru_cache` cannot be. Callers share a result, and must not change it."""
    results: dict[str, Result] = {}
    held = 0

    @wraps(function)
    def remembering(text: str) -> Result:
        nonlocal held
        try:
            return results[text]
        except KeyError:
            held += len(text)
        if held > MAX_CHARACTERS:
            results.clear()
            held = len(text)
        result = results[text] = function(text)
        return result

    return remembering
