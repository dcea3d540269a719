"""A call's arguments, for an approver to change."""

import json
from typing import Any

from django import forms

from postern import jsontext
from postern.calls.models import Call
from postern.console.forms import Form
from postern.console.preview import visible
from postern.errors import Invalid

MOST_FIELDS = 40


class EditForm(Form):
    """A field for each argument: text as itself, and anything else as JSON."""

    digest = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, data: Any, *, call: Call, as_json: bool) -> None:
        super().__init__(data, initial={"digest": call.digest}, use_required_attribute=False)
        asked = call.as_asked()[1] or {}
        self.as_json = as_json or not 0 < len(asked) <= MOST_FIELDS
        self._asked = {"Arguments": asked} if self.as_json else asked
        for number, (name, value) in enumerate(self._asked.items()):
            text = _text(value)
            rows = min(16, sum(1 + len(line) // 80 for line in text.split("\n")))
            look = "" if _is_plain(value) else "font-monospace"
            self.fields[f"argument_{number}"] = forms.CharField(
                label=visible.marked(name),
                help_text="" if _is_plain(value) else "As JSON.",
                initial=text,
                required=False,
                strip=False,
                widget=forms.Textarea({"rows": rows, "class": look, "spellcheck": "false"}),
            )

    def arguments(self) -> dict[str, Any]:
        """A field that was left alone gives back exactly what the agent asked."""
        edited = {}
        for number, (name, value) in enumerate(self._asked.items()):
            text = self.cleaned_data[key := f"argument_{number}"].replace("\r\n", "\n")
            if text == _text(value):
                edited[name] = value
            elif text:
                edited[name] = text if _is_plain(value) else _parsed(text, key)
        if not isinstance(arguments := edited.get("Arguments", {}) if self.as_json else edited, dict):
            raise Invalid("The arguments must be a JSON object.", field="argument_0")
        return arguments


def _is_plain(value: Any) -> bool:
    """Whether a text box shows all of it, and sends it back unchanged."""
    return isinstance(value, str) and "\r" not in value and not visible.warnings(value)


def _text(value: Any) -> str:
    if _is_plain(value):
        return str(value)
    readable = json.dumps(value, indent=2, ensure_ascii=False)
    return json.dumps(value, indent=2) if visible.warnings(readable) else readable


def _parsed(text: str, field: str) -> Any:
    try:
        return jsontext.parse(text.encode(), "This")
    except Invalid as error:
        raise Invalid(error.message, field=field) from None
