"""The type in which Drive exports one of Google's own files, or false for a file that it gives as it is."""

_OWN = "application/vnd.google-apps."
_EXPORTS = {
    "document": "text/markdown",
    "spreadsheet": "text/csv",
    "presentation": "text/plain",
    "drawing": "image/svg+xml",
    "script": f"{_OWN}script+json",
}


def convert(media_type: str) -> str | bool:
    if not media_type.startswith(_OWN):
        return False
    if (kind := media_type.removeprefix(_OWN)) not in _EXPORTS:
        raise ValueError(f"this is a {kind}, which has no content to read")
    return _EXPORTS[kind]
