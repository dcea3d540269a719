"""Forms for a credential's values. None writes a secret back into a page."""

from typing import Any

from django.forms import CharField, ChoiceField, Textarea

from postern.connections import catalog
from postern.connections.credentials import actions, contents
from postern.connections.models import Credential, Store
from postern.connections.stores.actions import BUILT_IN
from postern.console import forms
from postern.errors import Invalid
from postern.workspaces import names
from postern.workspaces.models import Membership

PAIRS = 5


class _HiddenLines(Textarea):
    def format_value(self, value: Any) -> None:
        return None


def secret_lines(label: str, *, hint: str = "", required: bool = True, **attrs: Any) -> CharField:
    """For a secret that may have several lines, which a password box would silently join."""
    attrs = {"class": "secret-lines", "rows": 1, "autocomplete": "off", "spellcheck": "false", **attrs}
    return CharField(label=label, help_text=hint, required=required, strip=False, widget=_HiddenLines(attrs))


def _origins_field(hint: str) -> CharField:
    return forms.text("Origins", hint=hint, required=False, placeholder="https://api.example.com")


def store_field(stores: list[Store]) -> ChoiceField:
    """Where a new secret is kept."""
    choices = [(BUILT_IN, "Built-in store"), *((store.name, store.name) for store in stores)]
    default = next((store.name for store in stores if store.is_default), BUILT_IN)
    return ChoiceField(label="Keep it in", choices=choices, initial=default)


class _ValuesForm(forms.Form):
    """A value's field is named `values.<key>`, so that no key clashes with another field."""

    def add_value_fields(self, connector: catalog.Connector, *, all_optional: bool) -> None:
        for key, field in connector.fields.items():
            make = forms.password if field.secret else forms.text
            self.fields[f"values.{key}"] = make(
                field.label,
                hint=field.help,
                required=not (all_optional or field.optional or field.default),
                placeholder=field.placeholder or field.default,
            )

    def typed_values(self) -> dict[str, str]:
        typed = self.cleaned_data.items()
        return {
            name.removeprefix("values."): text for name, text in typed if name.startswith("values.") and text
        }

    def typed_origins(self) -> list[str]:
        return str(self.cleaned_data.get("origins", "")).replace(",", " ").split()

    def locate(self, place: str, message: str) -> tuple[str, str]:
        """A connector's refusal names a value by its bare key."""
        return f"values.{place}" if f"values.{place}" in self.fields else place, message


class NewCredentialForm(_ValuesForm):
    """For a connector's fields, for any keys and values, or with `pointing` for a secret in a store."""

    def __init__(
        self,
        *args: Any,
        actor: Membership,
        connector: catalog.Connector | None = None,
        pointing: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(*args, **options)
        self.actor, self.connector, self.pointing = actor, connector, pointing
        self.fields["name"] = forms.text("Name", hint="Agents refer to it by this name.", maxlength=64)
        self._add_store_fields()
        if connector:
            self.fields["name"].initial = self._free_name(connector.prefix)
            if not pointing:
                self.add_value_fields(connector, all_optional=False)
            return
        for number in () if pointing else range(PAIRS):
            self.fields[f"key{number}"] = forms.text("Key", required=not number, maxlength=64)
            self.fields[f"key{number}"].initial = "" if number else "token"
            self.fields[f"value{number}"] = secret_lines("Value", required=not number)
        self.fields["origins"] = _origins_field(
            "The addresses that it may be sent to. Without any, it takes that of the first connection in "
            f"which {'an admin uses' if pointing else 'you or an admin use'} it."
        )

    def save(self) -> Credential:
        return actions.create(
            self.cleaned_data["name"],
            values=None if self.pointing else self.typed_values() | self._typed_pairs(),
            connector=self.connector.id if self.connector else "",
            origins=self.typed_origins(),
            store=self.cleaned_data.get("store", ""),
            path=self.cleaned_data.get("path", ""),
            actor=self.actor,
        )

    def value_fields(self) -> list[Any]:
        return [self[name] for name in self.fields if name.startswith("values.")]

    def pairs(self) -> list[tuple[Any, Any]]:
        return [(self[f"key{n}"], self[f"value{n}"]) for n in range(PAIRS) if f"key{n}" in self.fields]

    def has_more_pairs(self) -> bool:
        return any(key.value() for key, _ in self.pairs()[1:])

    def _typed_pairs(self) -> dict[str, str]:
        typed = [(self.cleaned_data[key.name], self.cleaned_data[value.name]) for key, value in self.pairs()]
        typed = [pair for pair in typed if any(pair)]
        if not all(key and value for key, value in typed):
            raise Invalid("Each key needs a value, and each value a key. Nothing was saved.")
        if len(dict(typed)) < len(typed):
            raise Invalid("Two values have the same key. Nothing was saved.")
        return dict(typed)

    def _add_store_fields(self) -> None:
        stores = list(self.actor.workspace.stores.order_by("name"))
        if self.pointing:
            choices = [(store.name, store.name) for store in stores]
            default = store_field(stores).initial
            prefixes = "; ".join(f"{store.prefix} in {store.name}" for store in stores if store.prefix)
            hint = f"The whole path. It starts with {prefixes}." if prefixes else "The whole path."
            self.fields["store"] = ChoiceField(label="Store", choices=choices, initial=default)
            self.fields["path"] = forms.text("Path", hint=hint, spellcheck="false")
        elif stores:
            self.fields["store"] = store_field(stores)

    def _free_name(self, stem: str) -> str:
        taken = set(self.actor.workspace.credentials.values_list("name", flat=True))
        return names.free(stem, taken)


class ReplaceForm(_ValuesForm):
    """A box that is left empty keeps its value."""

    def __init__(self, *args: Any, credential: Credential, actor: Membership, **options: Any) -> None:
        super().__init__(*args, **options)
        self.credential, self.actor = credential, actor
        connector = contents.connector_of(credential)
        if connector:
            self.add_value_fields(connector, all_optional=True)
        for key in credential.secret_keys or ([] if connector else ["token"]):
            if not connector or key not in (*connector.fields, *connector.credential_keys):
                self.fields[f"values.{key}"] = secret_lines(key, required=False)
        for key, value in credential.public_values.items():
            self.initial[f"values.{key}"] = value
        if not credential.may_be_bound_by(actor):  # Others add an origin on the credential's page.
            self.fields["origins"] = _origins_field("To add an origin, enter every secret value.")
            self.fields["origins"].label = "Also send it to"

    def save(self) -> Credential:
        known = self.credential.public_values
        values = {key: text for key, text in self.typed_values().items() if text != known.get(key)}
        return actions.replace_values(self.credential, values, origins=self.typed_origins(), actor=self.actor)
