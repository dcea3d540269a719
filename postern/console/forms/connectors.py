"""The forms that make a workspace's own connector. The file stays in the browser until it is saved."""

from typing import Any

from django.forms import BooleanField, ChoiceField
from django.http import HttpRequest
from pydantic import ValidationError

from postern.connections.auth import Auth
from postern.connections.openapi import documents, importing
from postern.connections.openapi.description import Description
from postern.console import forms
from postern.errors import Invalid

AUTH_TYPES = {
    "bearer": "A bearer token",
    "header": "A key in a header",
    "query": "A key in the query",
    "basic": "A user name and password",
    "oauth2-refresh": "An OAuth refresh token",
    "oauth2-client-credentials": "OAuth client credentials",
    "none": "No credential",
}


def uploaded(request: HttpRequest) -> dict[str, Any]:
    if (file := request.FILES.get("document")) is None:
        raise Invalid("Choose a file.", field="document")
    return documents.parse(documents.text_of(file.read()))


class ImportForm(forms.Form):
    name = forms.text("Name", maxlength=80)
    id = forms.text("Id", hint="Agents' tools start with it.", maxlength=32, spellcheck="false")
    url = forms.text(
        "Base address", hint="Its credentials are sent here.", list="servers", spellcheck="false"
    )
    type = ChoiceField(
        label="Credential", help_text="Check it: many descriptions leave it out.", choices=AUTH_TYPES.items()
    )
    header = forms.text("Header", required=False, placeholder="X-Api-Key")
    key_prefix = forms.text("Word before the key", required=False, placeholder="Token")
    param = forms.text("Parameter", required=False, placeholder="api_key")
    token_url = forms.text("Token address", required=False, placeholder="https://")
    replace = BooleanField(label="Replace this workspace's connector of that id", required=False)

    @classmethod
    def suggested_by(cls, description: Description) -> "ImportForm":
        suggested = {key: getattr(description, key) for key in ("id", "name", "url", "token_url")}
        return cls(initial=description.auth.model_dump() | suggested)

    def auth(self) -> Auth:
        kind = self.cleaned_data["type"]
        given = self.cleaned_data | {"prefix": self.cleaned_data["key_prefix"]}
        settings = {key: given[key] for key in importing.AUTH_SETTINGS[kind] if key in given}
        try:
            return Auth(type=kind, **settings)
        except ValidationError as error:
            field = (*error.errors()[0]["loc"], "param")[0]
            raise Invalid("Give a plain name: letters, digits, dots and dashes.", field=field) from None
