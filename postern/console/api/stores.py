from datetime import datetime
from typing import Literal

from ninja import Field, Query, Router, Schema

from postern.connections.models import Store
from postern.connections.stores import actions
from postern.connections.stores.kinds import KINDS
from postern.console.api.base import ApiRequest, Input, Needs, Page, Paging
from postern.console.paging import Rows
from postern.workspaces.models import Role

router = Router(tags=["Stores"])
admin = Needs(Role.ADMIN)


def _keys_of(group: str) -> str:
    listed = (f"{kind.id}: {', '.join(getattr(kind, group)) or 'none'}." for kind in KINDS.values())
    return " ".join(listed)


class NewLogin(Input):
    login: dict[str, str] = Field({}, description=_keys_of("login"))


class NewStore(NewLogin):
    name: str
    kind: Literal["vault", "aws", "google", "azure", "keyring"]
    prefix: str = Field(description="What every path of this workspace starts with. Empty allows any path.")
    settings: dict[str, str] = Field({}, description=_keys_of("settings"))
    default: bool = False


class DefaultStore(Input):
    store: str = Field(description="A store's name, or `built-in`.")


class StoreOut(Schema):
    id: int
    name: str
    kind: str
    prefix: str
    settings: dict[str, str]
    default: bool = Field(validation_alias="is_default")
    created_at: datetime


@router.get("/stores", auth=Needs(Role.VIEWER), response=Page[StoreOut])
def list_stores(request: ApiRequest, paging: Query[Paging]) -> Rows[Store]:
    """The built-in store is not listed. It is the default when none of these is."""
    return paging.of(request.auth.workspace.stores.all())


@router.post("/stores", auth=admin, response={201: StoreOut})
def create_store(request: ApiRequest, body: NewStore) -> Store:
    """A worker tries the login first. With none it uses its own identity, which takes an operator."""
    return actions.create(**body.model_dump(), actor=request.auth)


@router.get("/stores/{name}", auth=Needs(Role.VIEWER), response=StoreOut)
def get_store(request: ApiRequest, name: str) -> Store:
    return actions.named(name, request.auth)


@router.delete("/stores/{name}", auth=admin, response={204: None})
def delete_store(request: ApiRequest, name: str) -> None:
    """409 while a credential lives there. Nothing in the store is touched."""
    actions.delete(actions.named(name, request.auth), actor=request.auth)


@router.put("/stores/{name}/login", auth=admin, response={204: None})
def replace_login(request: ApiRequest, name: str, body: NewLogin) -> None:
    actions.replace_login(actions.named(name, request.auth), body.login, actor=request.auth)


@router.post("/stores/{name}/check", auth=admin, response={204: None})
def check_store(request: ApiRequest, name: str) -> None:
    """503, with the reason, if a worker cannot read from it."""
    actions.check(actions.named(name, request.auth))


@router.put("/default-store", auth=admin, response={204: None})
def set_default_store(request: ApiRequest, body: DefaultStore) -> None:
    """Where new credentials go."""
    actions.set_default(actions.named_or_default(body.store, request.auth.workspace_id), actor=request.auth)
