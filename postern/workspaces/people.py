"""Who belongs to a workspace, and in which role."""

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from postern.errors import Conflict, NotFound
from postern.workspaces import changes, links, names
from postern.workspaces.models import Link, Membership, Role, User, Workspace


def members(actor: Membership) -> QuerySet[Membership]:
    return Membership.objects.filter(workspace=actor.workspace_id).select_related("user")


def member(member_id: int, *, actor: Membership) -> Membership:
    found = members(actor).filter(pk=member_id).first()
    if found is None:
        raise NotFound("There is no such person in this workspace.")
    return found


def invitations(actor: Membership) -> QuerySet[Link]:
    return links.live(Link.Purpose.JOIN).filter(made_by__workspace=actor.workspace_id)


@transaction.atomic
def invite(email: str, role: Role, *, actor: Membership) -> tuple[Link, str]:
    """Replaces any earlier invitation to the same address."""
    email = names.email(email)
    if members(actor).filter(user__email=email).exists():
        raise Conflict(f"{email} is already in this workspace.", field="email")
    invitations(actor).filter(email=email).delete()
    changes.record(actor, "invitation.created", email, role=role)
    return links.make(Link.Purpose.JOIN, email=email, role=role, made_by=actor)


@transaction.atomic
def withdraw(invitation_id: int, *, actor: Membership) -> Link:
    invitation = invitations(actor).filter(pk=invitation_id).first()
    if invitation is None:
        raise NotFound("There is no such invitation. It may have been used or withdrawn already.")
    invitation.delete()
    changes.record(actor, "invitation.withdrawn", invitation.email)
    return invitation


@transaction.atomic
def join(invitation: Link, user: User) -> Membership:
    """`user` is a new, unsaved account, or one whose owner has proved it theirs."""
    if invitation.made_by is None or invitation.email != user.email:
        raise links.DeadLink
    links.spend(invitation)
    try:
        if user.pk is None:
            user.save()
        joined = Membership.objects.create(
            workspace=invitation.made_by.workspace, user=user, role=invitation.role
        )
    except IntegrityError:
        raise Conflict(
            "This address has just been used for another invitation. Open the link again."
        ) from None
    changes.record(joined, "member.joined", user.email, role=joined.role, by=invitation.made_by.user.email)
    return joined


@transaction.atomic
def set_role(member_id: int, role: Role, *, actor: Membership) -> Membership:
    changed = _lock_and_find(member_id, actor)
    if changed.role == role:
        return changed
    _keep_an_admin(changed)
    changes.record(actor, "member.role_changed", changed.user.email, role=role, was=changed.role)
    changed.role = role
    changed.save(update_fields=["role"])
    changed.links.all().delete()
    return changed


@transaction.atomic
def remove(member_id: int, *, actor: Membership) -> Membership:
    """Their API tokens, and the links that they made, go with them."""
    removed = _lock_and_find(member_id, actor)
    _keep_an_admin(removed)
    changes.record(actor, "member.removed", removed.user.email, role=removed.role)
    Link.objects.filter(email=removed.user.email, made_by__workspace=actor.workspace_id).delete()
    removed.delete()
    return removed


def _lock_and_find(member_id: int, actor: Membership) -> Membership:
    # Without the lock, two admins could each remove the other.
    Workspace.objects.select_for_update(no_key=True).get(pk=actor.workspace_id)
    return member(member_id, actor=actor)


def _keep_an_admin(leaving: Membership) -> None:
    if not members(leaving).filter(role=Role.ADMIN).exclude(pk=leaving.pk).exists():
        raise Conflict(
            f"{leaving.user.email} is the only admin. Make someone else an admin first.", code="last_admin"
        )
