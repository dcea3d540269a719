"""HTML as plain text, with each link's address after its words."""

import re
from html.parser import HTMLParser

_BLOCKS = re.compile(r"p|div|br|li|tr|h[1-6]|table|blockquote|pre|hr")
_HIDDEN = ("script", "style", "title")


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden = False
        self._link = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._hidden = tag in _HIDDEN
        if tag == "a":
            self._link = dict(attrs).get("href") or ""
        elif tag in ("td", "th"):
            self.pieces.append(" ")
        elif _BLOCKS.fullmatch(tag):
            self.pieces.append("\n- " if tag == "li" else "\n")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        if tag == "a" and self._link.startswith("http") and self.pieces[-1:] != [self._link]:
            self.pieces.append(f" ({self._link})")
        elif tag not in ("br", "li", "tr") and _BLOCKS.fullmatch(tag):
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.pieces.append(re.sub(r"\s+", " ", data))

    def unknown_decl(self, data: str) -> None:
        self.pieces.append(data.removeprefix("CDATA["))  # Confluence keeps code this way.


def convert(value: str) -> str:
    reader = _Reader()
    reader.feed(value)
    reader.close()
    lines = (line.strip() for line in "".join(reader.pieces).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
