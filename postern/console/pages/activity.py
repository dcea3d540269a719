from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import path

from postern.agents import finding
from postern.calls.models import State
from postern.calls.past import history
from postern.calls.past.searching import Search
from postern.console.access import page
from postern.console.api.calls import exported
from postern.console.pages import polling
from postern.console.paging import paginate_calls
from postern.console.preview import account
from postern.console.templatetags.calls import STATES
from postern.errors import Invalid
from postern.workspaces.models import Membership, Role


class FilterForm(forms.Form):
    # Any name is taken: calls outlive their agent and its connections.
    agent = forms.CharField(required=False)
    connection = forms.CharField(required=False)
    state = forms.ChoiceField(required=False, choices=State.choices)
    since = forms.DateTimeField(required=False)
    until = forms.DateTimeField(required=False)


@page(get=Role.VIEWER)
def index(request: HttpRequest, actor: Membership) -> HttpResponse:
    conditions = _conditions(request)
    rows = paginate_calls(Search(actor.workspace_id, **conditions).page, request.GET.get("cursor"))
    stamp = polling.stamp(rows.items)
    if polling.is_unchanged(request, stamp):
        return HttpResponse(status=204)
    context = {"rows": rows, "listed": account.of(rows.items), "stamp": stamp, "chosen": conditions}
    if polling.is_poll(request):
        return render(request, "activity/_rows.html", context)
    return render(request, "activity/list.html", context | {"menus": _menus(actor, conditions)})


@page(get=Role.VIEWER)
def export(request: HttpRequest, actor: Membership) -> StreamingHttpResponse:
    search = Search(actor.workspace_id, **_conditions(request))
    return exported(search, "csv" if request.GET.get("format") == "csv" else "jsonl")


@page(get=Role.VIEWER)
def detail(request: HttpRequest, actor: Membership, call_id: str) -> HttpResponse:
    if polling.is_call_unchanged(request, actor.workspace_id, call_id):
        return HttpResponse(status=204)
    call = history.call(actor.workspace_id, call_id)
    return render(request, "activity/call.html", {"it": account.one(call, whole="whole" in request.GET)})


def _conditions(request: HttpRequest) -> dict[str, Any]:
    form = FilterForm(request.GET)
    for name, problems in form.errors.items():
        raise Invalid(f"The filter '{name}' cannot be used. {problems[0]}", field=name)
    return {name: value for name, value in form.cleaned_data.items() if value}


def _menus(actor: Membership, chosen: dict[str, Any]) -> list[tuple[str, str, list[tuple[str, str]]]]:
    """Each filter's name, its value, and its options with their labels."""
    specs = finding.specs(actor.workspace_id)
    connections = {entry["name"] for spec in specs.values() for entry in spec.get("tools", [])}
    connections |= {"model" for spec in specs.values() if spec.get("model")}
    menus = []
    for name, known in ("agent", set(specs)), ("connection", connections):
        names = sorted(filter(None, {*known, chosen.get(name)}))
        menus.append((name, chosen.get(name, ""), [(each, each) for each in names]))
    labels = STATES | {"denied": "Denied by Postern", "rejected": "Rejected by a person"}
    states = [(state.value, labels.get(state, str(state.label))) for state in State]
    return [*menus, ("state", chosen.get("state", ""), states)]


urlpatterns = [
    path("activity/", index, name="activity"),
    path("activity/export", export, name="export_activity"),
    path("activity/<call_id>/", detail, name="call"),
]
