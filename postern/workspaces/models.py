from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    # Only an operator makes workspaces: an editor of any workspace can reach the internal network.
    is_operator = models.BooleanField(default=False)

    USERNAME_FIELD = "email"
    objects = BaseUserManager["User"]()


class Workspace(models.Model):
    slug = models.SlugField(max_length=48, unique=True)
    name = models.CharField(max_length=100)
    created_at = models.DateTimeField(auto_now_add=True)


class Role(models.TextChoices):
    """In rising order: each role may do all that those before it may."""

    VIEWER = "viewer"
    APPROVER = "approver"
    EDITOR = "editor"
    ADMIN = "admin"


class Membership(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role.choices)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="one_role_each")]

    def can(self, role: Role) -> bool:
        return Role.values.index(self.role) >= Role.values.index(role)


class Change(models.Model):
    """Who changed what. The actor is kept as text, so that it outlives the person's account."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="changes")
    actor = models.CharField(max_length=254)
    action = models.CharField(max_length=64)
    subject = models.CharField(max_length=254)
    detail = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)
