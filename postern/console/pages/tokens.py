from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from postern.console import forms
from postern.console.access import go, page
from postern.console.pages.people import RoleForm
from postern.console.paging import paginate
from postern.workspaces import api_tokens
from postern.workspaces.models import Membership, Role


class TokenForm(RoleForm):
    name = forms.text("Name", placeholder="What will use it", maxlength=100, autofocus=True)
    field_order = ["name", "role"]


@page(get=Role.VIEWER)
def index(request: HttpRequest, actor: Membership) -> HttpResponse:
    rows = paginate(api_tokens.visible_to(actor), request.GET.get("cursor"))
    return render(request, "tokens/list.html", {"rows": rows})


@page(get=Role.VIEWER, post=Role.VIEWER)
def new(request: HttpRequest, actor: Membership) -> HttpResponse:
    form = TokenForm.of(request)
    form.fields["role"].widget.choices = [(role.value, role.label) for role in Role if actor.can(role)]
    if form.is_valid():
        with form.catching():
            name, role = form.cleaned_data["name"], Role(form.cleaned_data["role"])
            token, value = api_tokens.create(name, role, actor=actor)
            address = f"{settings.POSTERN_URL}/api/v1/workspaces/{actor.workspace.slug}/agents"
            example = f'curl {address} \\\n  -H "Authorization: Bearer {value}"'
            return render(request, "tokens/new.html", {"token": token, "value": value, "example": example})
    return form.page(request, "tokens/new.html")


@page(post=Role.VIEWER)
def revoke(request: HttpRequest, actor: Membership, token_id: int) -> HttpResponse:
    token = api_tokens.revoke(token_id, actor=actor)
    messages.success(request, f"{token.name} is revoked.")
    return go(request, "tokens", actor.workspace.slug)


urlpatterns = [
    path("tokens", index, name="tokens"),
    path("tokens/new", new, name="new_token"),
    path("tokens/<int:token_id>/revoke", revoke, name="revoke_token"),
]
