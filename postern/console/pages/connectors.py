from collections import Counter, defaultdict
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils.http import content_disposition_header

from postern.connections import catalog, own_connectors
from postern.connections.catalog import Connector
from postern.connections.openapi import importing
from postern.connections.openapi.description import Description
from postern.console import connector_use, forms
from postern.console.access import go, page
from postern.console.forms.connectors import ImportForm, uploaded
from postern.errors import Invalid, NotFound
from postern.workspaces.models import Membership, Role

OPERATIONS_A_PAGE = 50
SHOWN_OF_A_FILE = 100_000


def _matches(search: str, *texts: str) -> bool:
    text = " ".join(texts).lower()
    return all(word in text for word in search.lower().split()[:10])


@page(get=Role.VIEWER)
def index(request: HttpRequest, actor: Membership) -> HttpResponse:
    search = request.GET.get("q", "").strip()
    own_ids = set(own_connectors.of(actor.workspace_id).values_list("name", flat=True))
    own: list[Connector] = []
    groups: dict[str, list[Connector]] = defaultdict(list)
    for each in catalog.by_name(actor.workspace_id):
        if _matches(search, each.id, each.name, each.category, each.summary):
            (own if each.id in own_ids else groups[each.category]).append(each)
    shown = [("This workspace's own", own)] * bool(own) + sorted(
        groups.items(), key=lambda pair: pair[0].lower()
    )
    return render(request, "connectors/list.html", {"groups": shown, "search": search})


@page(get=Role.VIEWER)
def show(request: HttpRequest, actor: Membership, name: str) -> HttpResponse:
    try:
        connector = catalog.get(name, actor.workspace_id)
    except Invalid as error:
        raise NotFound(error.message) from None
    search = request.GET.get("q", "").strip()
    found = [
        (operation, operation.format.args.items())
        for operation in connector.operations.values()
        if _matches(search, operation.name, operation.summary, operation.access)
    ]
    context = {
        "connector": connector,
        "own": own_connectors.of(actor.workspace_id).filter(name=name).first(),
        "counts": dict(Counter(operation.access for operation in connector.operations.values())),
        "operations": Paginator(found, OPERATIONS_A_PAGE).get_page(request.GET.get("page")),
        "search": search,
        "agents": list(connector_use.agents_of(name, actor.workspace_id)),
        "credentials": connector_use.credentials_of(name, actor.workspace_id),
    }
    return render(request, "connectors/page.html", context)


@page(get=Role.VIEWER)
def view_file(request: HttpRequest, actor: Membership, name: str) -> HttpResponse:
    text = own_connectors.as_yaml(own_connectors.named(name, actor))
    if "download" in request.GET:
        disposition = content_disposition_header(as_attachment=True, filename=f"{name}.yaml") or ""
        return HttpResponse(text, "application/yaml", headers={"Content-Disposition": disposition})
    context = {"name": name, "text": text[:SHOWN_OF_A_FILE], "is_cut": len(text) > SHOWN_OF_A_FILE}
    return render(request, "connectors/file.html", context)


@page(get=Role.EDITOR, post=Role.EDITOR)
def upload(request: HttpRequest, actor: Membership, name: str = "") -> HttpResponse:
    form = forms.Form.of(request)
    if name:
        own_connectors.named(name, actor)
    if form.is_valid():
        with form.catching():
            row = connector_use.save(uploaded(request), replacing=name, actor=actor)
            messages.success(request, f"Saved {row.name}.")
            return go(request, "connector", actor.workspace.slug, row.name)
    return form.page(request, "connectors/upload.html", name=name)


@page(post=Role.EDITOR)
def delete(request: HttpRequest, actor: Membership, name: str) -> HttpResponse:
    connector_use.delete(name, actor=actor)
    messages.success(request, f"Deleted {name}.")
    return go(request, "connectors", actor.workspace.slug)


@page(post=Role.EDITOR)
def preview(request: HttpRequest, actor: Membership) -> HttpResponse:
    form = forms.Form.of(request)
    with form.catching():
        description = Description(uploaded(request))
        return _choices(request, actor, ImportForm.suggested_by(description), description)
    return form.page(request, "connectors/_refused.html")


@page(get=Role.EDITOR, post=Role.EDITOR)
def import_openapi(request: HttpRequest, actor: Membership) -> HttpResponse:
    if request.method != "POST":
        return render(request, "connectors/import.html")
    form, document, description = ImportForm.of(request), uploaded(request), None
    if form.is_valid():
        with form.catching():
            description = Description(document, form.auth())
            return _import(request, actor, form.cleaned_data, description)
    return _choices(request, actor, form, description or Description(document))


def _import(
    request: HttpRequest, actor: Membership, given: dict[str, Any], description: Description
) -> HttpResponse:
    picked, reads = request.POST.getlist("operations"), request.POST.getlist("reads")
    choices = importing.Choices(given["id"], given["name"], given["url"], picked, reads)
    file = importing.connector_file(description, choices)
    row = connector_use.save(file, replacing=file["id"] if given["replace"] else "", actor=actor)
    operations = file["operations"]
    messages.success(request, f"Imported {len(operations):,} of {len(description.endpoints):,} operations.")
    if writes := [name for name in reads if name in operations and operations[name]["access"] == "write"]:
        listed = ", ".join(writes[:5]) + (f" and {len(writes) - 5} more" if writes[5:] else "")
        messages.error(
            request, f"These stay writes, since a write can be sent to the same address: {listed}."
        )
    return go(request, "connector", actor.workspace.slug, row.name)


def _choices(
    request: HttpRequest, actor: Membership, form: ImportForm, description: Description
) -> HttpResponse:
    usable = [each for each in description.endpoints if not each.left_out]
    return form.page(
        request,
        "connectors/_choices.html",
        description=description,
        usable=usable,
        left_out=[each for each in description.endpoints if each.left_out],
        tags=sorted(Counter(tag for each in usable for tag in each.tags).items()),
        picked=set(request.POST.getlist("operations") if form.is_bound else ()),
        reads=set(request.POST.getlist("reads") if form.is_bound else ()),
        may_replace=own_connectors.of(actor.workspace_id).filter(name=form["id"].value() or "").exists(),
    )


# No id starts with a dash.
urlpatterns = [
    path("connectors", index, name="connectors"),
    path("connectors/-/import", import_openapi, name="import_openapi"),
    path("connectors/-/import/preview", preview, name="preview_import"),
    path("connectors/-/upload", upload, name="upload_connector"),
    path("connectors/<str:name>", show, name="connector"),
    path("connectors/<str:name>/file", view_file, name="connector_file"),
    path("connectors/<str:name>/replace", upload, name="replace_connector"),
    path("connectors/<str:name>/delete", delete, name="delete_connector"),
]
