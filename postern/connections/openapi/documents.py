"""An uploaded JSON or YAML file as plain values, within limits that are checked as it is read."""

import re
from typing import Any

import orjson

from postern import jsontext, yamltext
from postern.errors import Invalid, PosternError, TooLarge
from postern.yamltext import MAX_DEPTH, MAX_VALUES

MAX_BYTES = 24 * 1024 * 1024


def text_of(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise TooLarge(f"The file is over {MAX_BYTES >> 20} MiB.", field="document")
    return jsontext.file_text(data, "The file")


def is_json(text: str) -> bool:
    """Or is meant to be: with a `//` comment, YAML's complaint would mislead."""
    return bool(re.match(r'\s*(//|\{\s*["/])', text))


def parse(document: str | dict[str, Any]) -> dict[str, Any]:
    if isinstance(document, dict):
        return document
    if len(document) > MAX_BYTES:
        raise TooLarge(f"The file is over {MAX_BYTES >> 20} MiB.", field="document")
    text = document.removeprefix("\ufeff")
    value = _json(text) if is_json(text) else _yaml(text)
    if not isinstance(value, dict):
        raise _invalid("The file must be JSON or YAML that holds keys and values")
    return value


def _invalid(message: str) -> Invalid:
    return Invalid(f"{message}.", field="document")


def _json(text: str) -> Any:
    if sum(map(text.count, ",[{")) > MAX_VALUES:
        raise TooLarge(f"The file holds over {MAX_VALUES:,} values.", field="document")
    try:
        level = [value := orjson.loads(text)]
    except orjson.JSONDecodeError as error:
        problem = "JSON has no comments" if text.startswith("/", error.pos) else error.msg
        raise _invalid(f"The file is not valid JSON at line {error.lineno}: {problem}") from None
    for _ in range(MAX_DEPTH):
        members = (parent.values() if type(parent) is dict else parent for parent in level)
        if not (level := [child for each in members for child in each if type(child) in (dict, list)]):
            return value
    raise _invalid(f"The file nests more than {MAX_DEPTH} levels deep")


def _yaml(text: str) -> Any:
    try:
        return yamltext.parse(text, "The file")
    except PosternError as error:
        error.details["field"] = "document"
        raise
