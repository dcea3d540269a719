"""The bytes that base64 stands for, in either alphabet, padded or not, wrapped, or as a `data:` URL."""

import re
from base64 import b64decode

from postern import slices


def convert(value: str) -> bytes:
    pieces = slices.cut(re.sub(r"\Adata:[^,]*;base64,", "", value))
    text = "".join(["".join(piece.split()) for piece in pieces]).rstrip("=")
    try:
        return b"".join(map(_decoded, slices.cut(text)))
    except ValueError:
        raise ValueError("is not base64") from None


def _decoded(text: str) -> bytes:
    if "=" in text:
        raise ValueError
    return b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
