"""A date or a time as milliseconds since 1970. One with no offset is taken as UTC."""

from postern.connections.catalog.encoders import rfc3339


def convert(text: str) -> int:
    return round(rfc3339.parse(rfc3339.convert(text)).timestamp() * 1000)
