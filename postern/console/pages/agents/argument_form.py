"""A form made from an operation's JSON Schema. The call itself checks the arguments, as for any agent."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from django import forms as fields

from postern import jsontext
from postern.console import forms
from postern.console.pages.agents import dialogs
from postern.errors import Invalid

_AS_JSON = {"array": "[…]", "object": "{…}"}


class ArgumentForm(forms.Form):
    def __init__(self, data: Any, *, arguments: Mapping[str, Any], required: Collection[str]) -> None:
        super().__init__(data)
        ordered = sorted(arguments, key=lambda name: name not in required)
        self.schemas: dict[str, Any] = {
            name: arguments[name] if isinstance(arguments[name], dict) else {} for name in ordered
        }
        for position, (name, schema) in enumerate(self.schemas.items()):
            field = self.fields[f"argument{position}"] = _field(name, schema)
            field.required = name in required

    def arguments(self) -> dict[str, Any]:
        """Without those left empty."""
        found = {}
        for position, (name, schema) in enumerate(self.schemas.items()):
            if text := self.cleaned_data[f"argument{position}"]:
                try:
                    found[name] = _value(text.replace("\r\n", "\n"), schema)
                except Invalid as error:
                    raise Invalid(error.message, field=f"argument{position}") from None
        return found


def _types(schema: Mapping[str, Any]) -> set[str]:
    declared = schema.get("type", [])
    return set(map(str, declared if isinstance(declared, list) else [declared])) - {"null"}


def _options(schema: Mapping[str, Any]) -> list[Any]:
    return list(schema.get("enum") or ([True, False] if _types(schema) == {"boolean"} else []))


def _field(name: str, schema: Mapping[str, Any]) -> fields.Field:
    about, types = str(schema.get("description", ""))[:400], _types(schema)
    if options := _options(schema):
        choices = [
            (json.dumps(each), each if isinstance(each, str) else json.dumps(each)) for each in options
        ]
        return fields.ChoiceField(label=name, help_text=about, choices=[("", "Not given"), *choices])
    default = schema.get("default", "")
    placeholder = default if isinstance(default, str) else json.dumps(default)
    if types and types <= {"integer", "number"}:
        return forms.text(name, hint=about, inputmode="decimal", placeholder=placeholder)
    if types and types <= _AS_JSON.keys():
        example = placeholder or _AS_JSON[min(types)]
        return dialogs.lines(
            name, f"{about} As JSON.", placeholder=example, **{"class": "grows font-monospace"}
        )
    return dialogs.lines(name, about, rows=1, placeholder=placeholder)


def _value(text: str, schema: Mapping[str, Any]) -> Any:
    """Where text would also do, only what starts as an array or an object is read as JSON."""
    types = _types(schema)
    takes_text = not _options(schema) and (not types or "string" in types)
    if takes_text and (not text.startswith(("[", "{")) or (types and not types & _AS_JSON.keys())):
        return text
    return jsontext.parse(text.encode(), "This value")
