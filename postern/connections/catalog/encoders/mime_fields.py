"""What an email's bytes say, under the names that `mime` takes. For `policy_sees`."""

import re
from email import message_from_bytes
from email.message import EmailMessage
from email.policy import default
from typing import Any

from postern.connections.catalog.encoders import addresses

_ADDRESSES = ("from", "to", "cc", "bcc", "reply-to")
_HEADER_LINE = re.compile(rb"(?:[!-9;-~]+:|[ \t])[^\r\0]*")


def _text(message: EmailMessage, kind: str) -> str | None:
    part = message.get_body((kind,))
    try:
        return str(part.get_content()).replace("\r\n", "\n").removesuffix("\n") if part else None
    except LookupError:
        raise ValueError("the message names an unknown character set") from None


def convert(value: bytes) -> dict[str, Any]:
    # A line that is no header ends the headers for one mail program and not for another.
    head = re.split(rb"\r?\n\r?\n", value, maxsplit=1)[0].rstrip(b"\r\n")
    if not all(map(_HEADER_LINE.fullmatch, re.split(rb"\r?\n", head))) or head[:1].isspace():
        raise ValueError("must be an RFC 2822 message: header lines, a blank line, and then the body")
    try:
        message = message_from_bytes(value, policy=default)
    except RecursionError:
        raise ValueError("the message nests too deeply") from None
    headers = [(name.lower(), re.sub(r"\r?\n", "", text)) for name, text in message.raw_items()]
    names = [name for name, _ in headers]
    if any(name.startswith("resent-") for name in names) or names.count("subject") > 1:
        raise ValueError("the message must have at most one Subject, and no Resent- header")
    fields: dict[str, Any] = {"subject": str(message["subject"]) if "subject" in names else None}
    for key in _ADDRESSES:
        if texts := [text for name, text in headers if name == key and text.strip()]:
            plain = [text.encode("ascii", "surrogateescape").decode() for text in texts]
            fields[key.replace("-", "_")] = addresses.convert(plain)
    fields |= {"body": _text(message, "plain"), "html": _text(message, "html")}
    return {key: text for key, text in fields.items() if text is not None}
