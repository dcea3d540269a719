"""The text that base64 stands for. Bytes that are not UTF-8 stay encoded, as `{"base64": …}`."""

from postern.connections.catalog.encoders import base64_bytes


def convert(value: str) -> str | dict[str, str]:
    try:
        return base64_bytes.convert(value).decode()
    except UnicodeDecodeError:
        return {"base64": "".join(value.split())}
