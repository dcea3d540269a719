"""Random bearer tokens, of which the database holds only a keyed hash."""

import hmac
import secrets

from django.conf import settings


def generate(prefix: str) -> str:
    """The prefix lets secret scanners, and people, tell what a token is for."""
    return f"{prefix}_{secrets.token_hex(24)}"


def digest(token: str) -> str:
    return hmac.digest(settings.SECRET_KEY.encode(), token.encode(errors="replace"), "sha256").hex()
