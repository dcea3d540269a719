"""The bytes that base64 stands for, in either alphabet, padded or not, wrapped, or as a `data:` URL."""

import re
from base64 import b64decode


def convert(value: str) -> bytes:
    text = "".join(re.sub(r"^data:[^,]*;base64,", "", value).split()).rstrip("=")
    try:
        return b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise ValueError("is not base64") from None
