"""Work on a huge body, done in slices.

A library keeps the interpreter until it returns, so moving its call to a thread frees nobody. Between one
slice and the next, the event loop gets its turn. The results are those of the library's one call.
"""

from postern.slices.reading import loads
from postern.slices.steps import LONG, SLICE, cut, decoded, from_base64, run, to_base64
from postern.slices.writing import dumps, weight

__all__ = ["LONG", "SLICE", "cut", "decoded", "dumps", "from_base64", "loads", "run", "to_base64", "weight"]
