from datetime import datetime
from typing import Any

from ninja import Field, Router, Schema

from postern.console.access import Audience
from postern.console.api.base import ApiRequest, Input, Needs, Page
from postern.workspaces import setup
from postern.workspaces.models import Membership, Role

router = Router(tags=["Workspaces"])


class NewWorkspace(Input):
    slug: str
    name: str = Field("", description="The slug, unless given.")


class WorkspaceOut(Schema):
    slug: str
    name: str
    role: Role = Field(description="The role that the token acts with.")
    created_at: datetime


class CreatedWorkspace(WorkspaceOut):
    token: str = Field(description="An admin's API token for the new workspace. Shown once.")


def _described(actor: Membership) -> dict[str, Any]:
    return {**vars(actor.workspace), "role": actor.role}


@router.get("", auth=Needs(Audience.SIGNED_IN), response=Page[WorkspaceOut])
def list_workspaces(request: ApiRequest) -> dict[str, Any]:
    """A token belongs to one workspace, so this lists one."""
    return {"items": [_described(request.auth)], "next": None}


@router.post("", auth=Needs(Audience.OPERATOR), response={201: CreatedWorkspace})
def create_workspace(request: ApiRequest, body: NewWorkspace) -> dict[str, Any]:
    """The token's owner becomes its admin."""
    admin, token = setup.create_workspace_with_token(body.slug, body.name, operator=request.auth.user)
    return {**_described(admin), "token": token}
