"""A Microsoft Graph body, `{contentType, content}`, as plain text."""

from postern.connections.catalog.encoders import html_text


def convert(value: dict[str, str]) -> str:
    return html_text.convert(value["content"]) if value["contentType"] == "html" else value["content"]
