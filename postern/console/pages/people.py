from django.contrib import messages
from django.forms import ChoiceField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from postern.console import forms
from postern.console.access import go, page
from postern.console.paging import paginate
from postern.workspaces import passwords, people
from postern.workspaces.models import Membership, Role

ROLE_HINTS: dict[str, str] = {
    Role.VIEWER: "Reads everything but secrets.",
    Role.APPROVER: "Also approves and denies waiting calls.",
    Role.EDITOR: "Also changes credentials and agents.",
    Role.ADMIN: "Also manages people, secret stores and notifications.",
}


class RoleForm(forms.Form):
    role = ChoiceField(choices=Role.choices, initial=Role.VIEWER, widget=forms.Choices(ROLE_HINTS))


class InviteForm(RoleForm):
    email = forms.text(
        "Email", type="email", hint="Postern sends no mail. You get a link to pass on.", autofocus=True
    )
    field_order = ["email", "role"]


@page(get=Role.VIEWER)
def index(request: HttpRequest, actor: Membership) -> HttpResponse:
    context = {
        "rows": paginate(people.members(actor), request.GET.get("cursor")),
        "invitations": people.invitations(actor).order_by("-pk") if actor.can(Role.ADMIN) else [],
    }
    return render(request, "people/list.html", context)


@page(get=Role.ADMIN, post=Role.ADMIN)
def invite(request: HttpRequest, actor: Membership) -> HttpResponse:
    form = InviteForm.of(request)
    if form.is_valid():
        with form.catching():
            link, url = people.invite(
                form.cleaned_data["email"], Role(form.cleaned_data["role"]), actor=actor
            )
            return render(request, "people/link.html", {"link": link, "url": url})
    return form.page(request, "people/invite.html")


@page(post=Role.ADMIN)
def withdraw(request: HttpRequest, actor: Membership, invitation_id: int) -> HttpResponse:
    invitation = people.withdraw(invitation_id, actor=actor)
    messages.success(request, f"The link for {invitation.email} no longer works.")
    return go(request, "people", actor.workspace.slug)


@page(get=Role.ADMIN, post=Role.ADMIN)
def change_role(request: HttpRequest, actor: Membership, member_id: int) -> HttpResponse:
    member = people.member(member_id, actor=actor)
    form = RoleForm.of(request, initial={"role": member.role})
    if form.is_valid():
        with form.catching():
            member = people.set_role(member_id, Role(form.cleaned_data["role"]), actor=actor)
            messages.success(request, f"{member.user.email} now has the {member.role} role.")
            return go(request, "people", actor.workspace.slug)
    return form.page(request, "people/role.html", member=member)


@page(post=Role.ADMIN)
def reset_password(request: HttpRequest, actor: Membership, member_id: int) -> HttpResponse:
    link, url = passwords.reset_link(people.member(member_id, actor=actor), actor=actor)
    return render(request, "people/link.html", {"link": link, "url": url})


@page(post=Role.ADMIN)
def remove(request: HttpRequest, actor: Membership, member_id: int) -> HttpResponse:
    removed = people.remove(member_id, actor=actor)
    messages.success(request, f"{removed.user.email} is no longer in {actor.workspace.name}.")
    return go(request, "home") if member_id == actor.pk else go(request, "people", actor.workspace.slug)


urlpatterns = [
    path("people", index, name="people"),
    path("people/invite", invite, name="invite"),
    path("people/invitations/<int:invitation_id>/withdraw", withdraw, name="withdraw_invitation"),
    path("people/<int:member_id>/role", change_role, name="change_role"),
    path("people/<int:member_id>/reset-password", reset_password, name="reset_password"),
    path("people/<int:member_id>/remove", remove, name="remove_member"),
]
