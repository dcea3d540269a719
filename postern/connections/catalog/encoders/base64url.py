"""Text or bytes as base64 with the URL-safe alphabet."""

from base64 import urlsafe_b64encode


def convert(value: str | bytes) -> str:
    return urlsafe_b64encode(value.encode() if isinstance(value, str) else value).decode()
