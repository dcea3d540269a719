"""The character set that a service or a message names."""

import codecs
import re

_NAMED = re.compile(r""";\s*charset\s*=\s*["']?([\w.:-]+)""", re.I | re.A)


def named_in(content_type: str) -> str | None:
    found = _NAMED.search(content_type)
    return found[1].lower() if found else None


def is_for_hosts(name: str) -> bool:
    """Python decodes these as it does any character set, but in quadratic time."""
    try:
        return codecs.lookup(name).name in ("punycode", "idna")
    except (LookupError, ValueError):
        return False
