"""A tree of message parts, as Gmail gives it, turned into headers, text and a list of attachments."""

from collections.abc import Iterator
from typing import Any

from postern.connections.catalog.encoders import base64_bytes, html_text

_HEADERS = (
    "from",
    "to",
    "cc",
    "bcc",
    "reply-to",
    "date",
    "subject",
    "message-id",
    "in-reply-to",
    "references",
)


def _parts(part: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield part
    for child in part.get("parts", ()):
        yield from _parts(child)


def _headers(part: dict[str, Any]) -> dict[str, str]:
    return {header["name"].lower(): header["value"] for header in part.get("headers", ())}


def _text(part: dict[str, Any]) -> str:
    # Gmail gives text as UTF-8, while the part's header still names the sender's character set.
    data = base64_bytes.convert(part["body"]["data"])
    return data.decode("utf-8", "replace").replace("\r\n", "\n")


def convert(payload: dict[str, Any]) -> dict[str, Any]:
    headers, parts = _headers(payload), list(_parts(payload))
    written = [part for part in parts if part.get("body", {}).get("data") and not part.get("filename")]
    plain = [_text(part) for part in written if part.get("mimeType") == "text/plain"]
    marked_up = (html_text.convert(_text(part)) for part in written if part.get("mimeType") == "text/html")
    return {
        **{name.replace("-", "_"): headers[name] for name in _HEADERS if name in headers},
        "text": "\n\n".join(plain or marked_up),
        "attachments": [
            {
                "filename": part["filename"],
                "type": part.get("mimeType"),
                "size": part.get("body", {}).get("size"),
                "id": part.get("body", {}).get("attachmentId"),
            }
            for part in parts
            if part.get("filename")
        ],
    }
