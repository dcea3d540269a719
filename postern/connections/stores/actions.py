"""What admins do to stores. A login is tried on a worker before it is saved."""

import base64
import re
from collections.abc import Mapping

from django.db import IntegrityError, transaction

from postern.connections.credentials import pasted, sealing
from postern.connections.models import Store
from postern.connections.network import urls
from postern.connections.stores import paths
from postern.connections.stores.kinds import KINDS, Field, Kind
from postern.errors import Conflict, Forbidden, Invalid, NotFound, nearest
from postern.runtime import events, jobs
from postern.workspaces import changes
from postern.workspaces.models import Membership, Workspace

BUILT_IN = "built-in"


def named(name: str, member: Membership) -> Store:
    if store := Store.objects.filter(workspace_id=member.workspace_id, name=name).first():
        return store
    raise NotFound("This workspace has no store of that name.")


def named_or_default(name: str, workspace_id: int) -> Store | None:
    """None is the built-in store."""
    ours = {store.name: store for store in Store.objects.filter(workspace_id=workspace_id)}
    if not name:
        return next((store for store in ours.values() if store.is_default), None)
    if name != BUILT_IN and name not in ours:
        known = nearest(name, [BUILT_IN, *ours])
        raise Invalid(f"This workspace has no store of that name. {known}", field="store")
    return ours.get(name)


def create(
    name: str,
    *,
    kind: str,
    prefix: str,
    settings: Mapping[str, str],
    login: Mapping[str, str],
    default: bool = False,
    actor: Membership,
) -> Store:
    if kind not in KINDS:
        raise Invalid(f"A store's kind is one of {', '.join(KINDS)}.", field="kind")
    store = Store(
        workspace_id=actor.workspace_id,
        name=pasted.name(name),
        kind=kind,
        settings=_clean(KINDS[kind].settings, settings, "settings"),
        prefix=paths.prefix(KINDS[kind], prefix),
    )
    taken = Conflict(f"There is already a store named '{store.name}'. Nothing was saved.", field="name")
    if store.name == BUILT_IN:
        raise taken
    login = _tried_login(store, login, actor)
    try:
        with transaction.atomic():
            store.save()
            _save_login(store, login)
            changes.record(
                actor, "store.created", store.name, kind=kind, prefix=store.prefix, **store.settings
            )
            if default:
                set_default(store, actor=actor)
    except IntegrityError:
        raise taken from None
    return store


def replace_login(store: Store, login: Mapping[str, str], *, actor: Membership) -> None:
    login = _tried_login(store, login, actor)
    with transaction.atomic():
        _save_login(store, login)
        changes.record(actor, "store.login_replaced", store.name)
        events.announce("store", str(store.pk))


def check(store: Store) -> None:
    jobs.ask("stores.check", {"id": store.pk})


@transaction.atomic
def set_default(store: Store | None, *, actor: Membership) -> None:
    """Where new credentials go. Those that exist stay where they are."""
    workspace = Workspace.objects.select_for_update(no_key=True).get(pk=actor.workspace_id)
    workspace.stores.update(is_default=False)
    if store:
        store.is_default = True
        store.save(update_fields=["is_default"])
    changes.record(actor, "store.made_default", store.name if store else BUILT_IN)


@transaction.atomic
def delete(store: Store, *, actor: Membership) -> None:
    """Postern forgets the store. Nothing in it is touched."""
    if names := list(store.credentials.order_by("name").values_list("name", flat=True)):
        raise Conflict(
            f"These credentials live in '{store.name}': {', '.join(names)}. Delete them first.",
            code="store_in_use",
        )
    if waiting := list(store.leftovers.values_list("path", flat=True)):
        changes.record(actor, "store.secrets_left_behind", store.name, paths=waiting)
    events.announce("store", store.pk)
    store.delete()
    changes.record(actor, "store.deleted", store.name)


def trial_context(workspace_id: int) -> str:
    return f"store:{workspace_id}:trial"


def _tried_login(store: Store, given: Mapping[str, str], actor: Membership) -> dict[str, str]:
    kind = KINDS[store.kind]
    login = _clean(kind.login, given, "login")
    _check_enough(kind, login, actor)
    sealed = sealing.seal_json(login, trial_context(store.workspace_id))
    columns = {key: getattr(store, key) for key in ("workspace_id", "name", "kind", "settings", "prefix")}
    jobs.ask("stores.try", {"store": columns, "login": base64.b64encode(sealed).decode()}, timeout=30)
    return login


def _check_enough(kind: Kind, login: Mapping[str, str], actor: Membership) -> None:
    if kind.own_identity and not login:
        if not actor.user.is_operator:
            raise Forbidden(f"Using {kind.own_identity} takes an operator. Nothing was saved.", field="login")
    elif set(login) not in kind.logins:
        ways = ", or ".join(" and ".join(sorted(keys)) for keys in kind.logins)
        raise Invalid(f"The login for {kind.name} is {ways}. Nothing was saved.", field="login")


def _save_login(store: Store, login: Mapping[str, str]) -> None:
    store.sealed_login = sealing.seal_json(login, store.sealing_context) if login else b""
    store.save(update_fields=["sealed_login"])


def _clean(fields: Mapping[str, Field], given: Mapping[str, str], group: str) -> dict[str, str]:
    values = pasted.values(given, group)
    if values.keys() - fields.keys():
        raise Invalid(f"This kind of store takes as {group}: {', '.join(fields) or 'nothing'}.", field=group)
    cleaned = {}
    for key, field in fields.items():
        where = f"{group}.{key}"
        if value := values.get(key) or field.default:
            cleaned[key] = _clean_value(field, value, where)
        elif field.required:
            raise Invalid(f"{field.label} is required.", field=where)
    return cleaned


def _clean_value(field: Field, value: str, where: str) -> str:
    if field.is_url:
        try:
            return urls.origin_of(value)
        except Invalid:
            message = f"{field.label} must be an http or https address with no user or password."
            raise Invalid(message, field=where) from None
    if where.startswith("settings"):
        value = value.strip("/")
    if field.pattern and not re.fullmatch(field.pattern, value, re.ASCII):
        raise Invalid(f"{field.label} does not look right. {field.help}".strip(), field=where)
    return value
