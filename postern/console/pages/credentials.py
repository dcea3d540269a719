from collections import defaultdict
from typing import Any

from django.contrib import messages
from django.forms import ChoiceField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from postern.connections import catalog
from postern.connections.catalog.fields import SIGNED_IN
from postern.connections.credentials import actions, binding, contents
from postern.connections.models import Credential
from postern.connections.stores.kinds import KINDS
from postern.console import credential_use, forms
from postern.console.access import go, page
from postern.console.forms.credentials import NewCredentialForm, ReplaceForm
from postern.console.paging import paginate
from postern.oauth import check, providers, targets
from postern.workspaces.models import Membership, Role


class OriginForm(forms.Form):
    origins = forms.text(
        "Origin",
        hint="Whoever runs that server can read the secret.",
        placeholder="https://api.example.com",
        autofocus=True,
    )


class TestForm(forms.Form):
    url = forms.text(
        "Address",
        hint="For a self-hosted service: its whole base address, at one of this credential's origins.",
        required=False,
    )

    def __init__(self, *args: Any, credential: Credential, **options: Any) -> None:
        super().__init__(*args, **options)
        if not credential.connector:
            known = catalog.connectors(credential.workspace_id).values()
            choices = sorted(
                (connector.id, connector.name) for connector in known if check.can_test(connector)
            )
            hint = "Postern makes that connector's check call."
            self.fields["connector"] = ChoiceField(label="Test it as", help_text=hint, choices=choices)
            self.order_fields(["connector"])


@page(get=Role.VIEWER)
def index(request: HttpRequest, actor: Membership) -> HttpResponse:
    search = request.GET.get("q", "").strip()
    rows = paginate(credential_use.search(actor, search), request.GET.get("cursor"))
    connectors = catalog.connectors(actor.workspace_id)
    listed = [(each, connectors.get(each.connector), targets.is_client(each)) for each in rows.items]
    return render(request, "credentials/list.html", {"rows": rows, "listed": listed, "search": search})


@page(get=Role.EDITOR)
def pick(request: HttpRequest, actor: Membership) -> HttpResponse:
    search = request.GET.get("q", "").strip()
    groups = defaultdict(list)
    for connector in catalog.by_name(actor.workspace_id):
        if connector.fields and search.lower() in f"{connector.name} {connector.category}".lower():
            groups[connector.category].append(connector)
    ordered = sorted(groups.items(), key=lambda pair: pair[0].lower())
    context = {"groups": ordered, "search": search, "stores": actor.workspace.stores.exists()}
    return render(request, "credentials/pick.html", context)


@page(get=Role.EDITOR, post=Role.EDITOR)
def new(request: HttpRequest, actor: Membership) -> HttpResponse:
    named = request.GET.get("connector", "")
    connector = catalog.get(named, actor.workspace_id) if named else None
    pointing = "pointing" in request.GET and actor.workspace.stores.exists()
    form = NewCredentialForm.of(
        request, actor=actor, connector=connector, pointing=pointing, prefix="credential"
    )
    if form.is_valid():
        with form.catching():
            credential = form.save()
            messages.success(request, f"Saved {credential.name}.")
            return _to_its_page(request, actor, credential)
    provider = providers.get(connector.sign_in.provider) if connector and connector.sign_in else None
    return form.page(request, "credentials/new.html", provider=provider)


@page(get=Role.VIEWER)
def show(request: HttpRequest, actor: Membership, name: str) -> HttpResponse:
    credential = credential_use.named(name, actor)
    connector = catalog.connectors(actor.workspace_id).get(credential.connector)
    context: dict[str, Any] = {
        "credential": credential,
        "connector": connector,
        "agents": credential_use.agents_of(credential),
        "store_kind": credential.store and KINDS[credential.store.kind].name,
        "values": [(key, credential.public_values.get(key)) for key in credential.keys],
        "may_bind": actor.can(Role.EDITOR) and credential.may_be_bound_by(actor),
        "can_test": credential.keys and credential.origins and (not connector or check.can_test(connector)),
        # With an origin that is not its connector's, only the person knows which address to test.
        "tests_at_once": connector and set(credential.origins) <= _usual_origins(credential),
    }
    return render(request, "credentials/page.html", context)


@page(get=Role.EDITOR, post=Role.EDITOR)
def replace(request: HttpRequest, actor: Membership, name: str) -> HttpResponse:
    form = ReplaceForm.of(request, credential=credential_use.named(name, actor), actor=actor)
    if form.is_valid():
        with form.catching():
            credential = form.save()
            messages.success(request, "Replaced. Agents use the new values now.")
            return _to_its_page(request, actor, credential)
    return form.page(request, "credentials/replace.html", credential=form.credential)


@page(get=Role.EDITOR, post=Role.EDITOR)
def test(request: HttpRequest, actor: Membership, name: str) -> HttpResponse:
    credential = credential_use.named(name, actor)
    form = TestForm.of(request, credential=credential)
    if form.is_valid():
        with form.catching():
            finding = check.ask(credential, **form.cleaned_data, actor=actor)
            if finding.ok:
                messages.success(request, f"It works: {finding.account}." if finding.account else "It works.")
            else:
                messages.error(request, finding.message or "")
            return _to_its_page(request, actor, credential)
    return form.page(request, "credentials/test.html", credential=credential)


@page(post=Role.EDITOR)
def reload(request: HttpRequest, actor: Membership, name: str) -> HttpResponse:
    credential = actions.reload(credential_use.named(name, actor), actor=actor)
    messages.success(request, "Read again from the store.")
    return _to_its_page(request, actor, credential)


@page(get=Role.EDITOR, post=Role.EDITOR)
def add_origin(request: HttpRequest, actor: Membership, name: str) -> HttpResponse:
    credential, form = credential_use.named(name, actor), OriginForm.of(request)
    if form.is_valid():
        with form.catching():
            binding.add_origins(credential, [form.cleaned_data["origins"]], actor=actor)
            return _to_its_page(request, actor, credential)
    return form.page(request, "credentials/origin.html", credential=credential)


@page(post=Role.EDITOR)
def remove_origin(request: HttpRequest, actor: Membership, name: str) -> HttpResponse:
    credential = credential_use.named(name, actor)
    binding.remove_origin(credential, request.GET.get("origin", ""), actor=actor)
    return _to_its_page(request, actor, credential)


@page(post=Role.EDITOR)
def conceal(request: HttpRequest, actor: Membership, name: str, key: str) -> HttpResponse:
    return _to_its_page(request, actor, binding.conceal(credential_use.named(name, actor), key, actor=actor))


@page(post=Role.EDITOR)
def delete(request: HttpRequest, actor: Membership, name: str) -> HttpResponse:
    credential_use.delete(credential_use.named(name, actor), actor=actor)
    messages.success(request, f"Deleted {name}.")
    return go(request, "credentials", actor.workspace.slug)


def _usual_origins(credential: Credential) -> set[str]:
    signed_in = SIGNED_IN in credential.public_values  # Then it is bound to a token address too.
    return set(credential.origins) if signed_in else contents.connector_origins(credential)


def _to_its_page(request: HttpRequest, actor: Membership, credential: Credential) -> HttpResponse:
    return go(request, "credential", actor.workspace.slug, credential.name)


# No name starts with a dash.
urlpatterns = [
    path("credentials", index, name="credentials"),
    path("credentials/-/pick", pick, name="pick_credential"),
    path("credentials/-/new", new, name="new_credential"),
    path("credentials/<str:name>", show, name="credential"),
    path("credentials/<str:name>/replace", replace, name="replace_credential"),
    path("credentials/<str:name>/test", test, name="test_credential"),
    path("credentials/<str:name>/reload", reload, name="reload_credential"),
    path("credentials/<str:name>/origins", add_origin, name="add_origin"),
    path("credentials/<str:name>/origins/remove", remove_origin, name="remove_origin"),
    path("credentials/<str:name>/exposed-keys/<str:key>/remove", conceal, name="conceal_key"),
    path("credentials/<str:name>/delete", delete, name="delete_credential"),
]
