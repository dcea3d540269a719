"""Text or bytes as base64."""

from postern import slices


def convert(value: str | bytes) -> str:
    return slices.to_base64(value.encode() if isinstance(value, str) else value).decode()
