from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema

from postern.console.api.base import ApiRequest, Input, Needs, Page, Paging
from postern.console.paging import Rows
from postern.workspaces import passwords, people
from postern.workspaces.models import Link, Membership, Role

router = Router(tags=["People"])


class NewRole(Input):
    role: Role


class NewInvitation(Input):
    email: str
    role: Role


class MemberOut(Schema):
    id: int
    email: str = Field(validation_alias="user.email")
    role: Role
    created_at: datetime


class InvitationOut(Schema):
    id: int
    email: str
    role: Role
    created_at: datetime
    expires_at: datetime


class CreatedInvitation(InvitationOut):
    link: str = Field(description="Works once, and is shown once.")


class ResetLink(Schema):
    link: str = Field(description="Works once, and is shown once.")
    expires_at: datetime


@router.get("/members", auth=Needs(Role.VIEWER), response=Page[MemberOut])
def list_members(request: ApiRequest, paging: Query[Paging]) -> Rows[Membership]:
    return paging.of(people.members(request.auth))


@router.patch("/members/{member_id}", auth=Needs(Role.ADMIN), response=MemberOut)
def change_role(request: ApiRequest, member_id: int, body: NewRole) -> Membership:
    """409 for the last admin."""
    return people.set_role(member_id, body.role, actor=request.auth)


@router.delete("/members/{member_id}", auth=Needs(Role.ADMIN), response={204: None})
def remove_member(request: ApiRequest, member_id: int) -> None:
    """Their sessions and API tokens lose access at once. 409 for the last admin."""
    people.remove(member_id, actor=request.auth)


@router.post("/members/{member_id}/password-reset", auth=Needs(Role.ADMIN), response={201: ResetLink})
def reset_password(request: ApiRequest, member_id: int) -> dict[str, Any]:
    """403 for an operator, or someone who also belongs to another workspace."""
    link, url = passwords.reset_link(people.member(member_id, actor=request.auth), actor=request.auth)
    return {"link": url, "expires_at": link.expires_at}


@router.get("/invitations", auth=Needs(Role.ADMIN), response=Page[InvitationOut])
def list_invitations(request: ApiRequest, paging: Query[Paging]) -> Rows[Link]:
    return paging.of(people.invitations(request.auth))


@router.post("/invitations", auth=Needs(Role.ADMIN), response={201: CreatedInvitation})
def invite(request: ApiRequest, body: NewInvitation) -> dict[str, Any]:
    """Postern sends no mail for it: pass the link on yourself."""
    invitation, url = people.invite(body.email, body.role, actor=request.auth)
    return {**vars(invitation), "link": url}


@router.delete("/invitations/{invitation_id}", auth=Needs(Role.ADMIN), response={204: None})
def withdraw_invitation(request: ApiRequest, invitation_id: int) -> None:
    people.withdraw(invitation_id, actor=request.auth)
