"""A server's description of one tool, checked and made ready to use."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jsonschema_rs

from postern import jsontext
from postern.connections.mcp import mirroring
from postern.connections.mcp.protocol import Json
from postern.connections.request import Access
from postern.errors import Invalid

MAX_NAME = 128
MAX_DEFINITION_BYTES = 256 * 1024


def is_named(definition: Any) -> bool:
    name = definition.get("name") if isinstance(definition, dict) else None
    return isinstance(name, str) and 0 < len(name) <= MAX_NAME and name.isprintable()


def digest(definition: Json) -> str:
    """Covers all that a model reads. `_meta` may differ at each listing, so agents get the pinned one."""
    return hashlib.sha256(jsontext.canonical({**definition, "_meta": None})).hexdigest()


def problem(definition: Json) -> str:
    """Why the tool cannot be offered, if it cannot. Clients refuse a whole list over one malformed tool."""
    schema = definition.get("inputSchema")
    if not isinstance(schema, dict) or schema.get("type") != "object":
        return "its input schema does not describe an object"
    for key, kind in {"description": str, "title": str, "annotations": dict, "outputSchema": dict}.items():
        if not isinstance(definition.get(key, kind()), kind):
            return f"its {key} is malformed"
    if len(jsontext.canonical(definition)) > MAX_DEFINITION_BYTES:
        return f"its definition is larger than {MAX_DEFINITION_BYTES >> 10} KiB"
    try:
        mirroring.mirrored_by(schema)
    except ValueError as error:
        return str(error)
    return ""


@dataclass
class ServerTool:
    name: str
    definition: Json  # As it was pinned, less the name.
    access: Access

    @cached_property
    def mirrored(self) -> mirroring.Mirrored:
        return mirroring.mirrored_by(self.definition["inputSchema"])

    @cached_property
    def _validator(self) -> jsonschema_rs.Validator | None:
        """None for a schema that needs a download or a backtracking pattern: the server alone checks that."""
        try:
            return jsonschema_rs.validator_for(
                self.definition["inputSchema"],
                offline=True,
                validate_formats=False,
                pattern_options=jsonschema_rs.RegexOptions(),
            )
        except (ValueError, jsonschema_rs.ReferencingError):
            return None

    def validate(self, arguments: Json) -> None:
        if self._validator is None or self._validator.is_valid(arguments):
            return
        # Models fill optional arguments with null, and whether that is an error is the server's to say.
        given = {name: value for name, value in arguments.items() if value is not None}
        if (error := next(self._validator.iter_errors(given), None)) is None:
            return
        field = ".".join(map(str, error.instance_path))
        message = (
            error.message if len(error.message) < 400 else f"{error.message[:99]}…{error.message[-200:]}"
        )
        raise Invalid(
            f"Bad arguments for {self.name}: {field + ': ' if field else ''}{message}. Nothing was sent.",
            code="invalid_arguments",
            field=field,
        )
