from django import forms as fields
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from postern.agents import actions, diff, finding
from postern.console import forms
from postern.console.access import go, page
from postern.console.paging import paginate
from postern.workspaces.models import Membership, Role


class RollBackForm(forms.Form):
    based_on = fields.IntegerField(widget=fields.HiddenInput)


@page(get=Role.VIEWER)
def index(request: HttpRequest, actor: Membership, name: str) -> HttpResponse:
    agent = finding.agent(actor.workspace_id, name)
    rows = paginate(agent.versions.all(), request.GET.get("cursor"), limit=20)
    earlier = agent.versions.filter(number__in=[version.number - 1 for version in rows.items])
    specs = dict(earlier.values_list("number", "spec"))
    versions = [(each, diff.between(specs.get(each.number - 1, {}), each.spec)) for each in rows.items]
    return render(request, "agents/versions.html", {"agent": agent, "rows": rows, "versions": versions})


@page(get=Role.VIEWER)
def detail(request: HttpRequest, actor: Membership, name: str, number: int) -> HttpResponse:
    agent = finding.agent(actor.workspace_id, name)
    version = finding.version(agent, number)
    before = finding.version(agent, number - 1).spec if number > 1 else {}
    context = {"agent": agent, "version": version, "diff": diff.between(before, version.spec)}
    return render(request, "agents/version.html", context)


@page(get=Role.EDITOR, post=Role.EDITOR)
def roll_back(request: HttpRequest, actor: Membership, name: str, number: int) -> HttpResponse:
    agent = finding.agent(actor.workspace_id, name)
    version = finding.version(agent, number)
    form = RollBackForm.of(request, initial={"based_on": agent.latest})
    if form.is_valid():
        with form.catching():
            saved = actions.roll_back(version, actor=actor, based_on=form.cleaned_data["based_on"])
            messages.success(request, f"Version {saved.number}, a copy of version {number}, is in force.")
            return go(request, "agent_versions", actor.workspace.slug, name)
    changes = diff.between(finding.version(agent, agent.latest).spec, version.spec)
    return form.page(request, "agents/roll_back.html", agent=agent, version=version, diff=changes)
