"""Tokens for the REST API."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from postern.errors import Forbidden, NotFound, Unauthorized
from postern.workspaces import changes, names, tokens
from postern.workspaces.models import ApiToken, Membership, Role

# Noting every use would make each read a write.
LAST_USE_PRECISION = timedelta(minutes=1)


@transaction.atomic
def create(name: str, role: Role, *, actor: Membership) -> tuple[ApiToken, str]:
    if not actor.can(role):
        raise Forbidden(f"A token's role cannot be above yours, which is {actor.role}.", field="role")
    secret = tokens.generate("pstn_api")
    token = ApiToken.objects.create(
        owner=actor, name=names.name(name), role=role, digest=tokens.digest(secret), prefix=secret[:15]
    )
    changes.record(actor, "token.created", token.name, role=role, prefix=token.prefix)
    return token, secret


def visible_to(actor: Membership) -> QuerySet[ApiToken]:
    """An admin sees every token of the workspace; others see their own."""
    every = ApiToken.objects.filter(owner__workspace=actor.workspace_id).select_related("owner__user")
    if actor.can(Role.ADMIN):
        return every
    return every.filter(owner=actor)


@transaction.atomic
def revoke(token_id: int, *, actor: Membership) -> ApiToken:
    token = visible_to(actor).filter(pk=token_id).first()
    if token is None:
        raise NotFound("There is no such API token. It may have been revoked already.")
    if not actor.can(Role(token.effective_role)):
        raise Forbidden(f"A token with the {actor.role} role cannot revoke one with a higher role.")
    token.delete()
    changes.record(actor, "token.revoked", token.name, prefix=token.prefix)
    return token


def identify(secret: str) -> Membership:
    """The token's owner, with the role lowered to the token's. Read afresh, so a revocation holds at once."""
    found = ApiToken.objects.filter(digest=tokens.digest(secret))
    token = found.select_related("owner__user", "owner__workspace").first()
    if token is None:
        raise Unauthorized(
            "This is not a live API token. Make one in the console, under API tokens. "
            "An agent's key works only at the gateway."
        )
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > LAST_USE_PRECISION:
        found.update(last_used_at=now)
    token.owner.role = token.effective_role
    return token.owner
