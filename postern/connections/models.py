from django.db import models

from postern.workspaces.models import User, Workspace


class Credential(models.Model):
    """A named secret of a workspace."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="credentials")
    name = models.CharField(max_length=64)
    connector = models.CharField(max_length=64, blank=True)
    origins = models.JSONField(default=list)
    keys = models.JSONField(default=list)
    # The values that its connector declares not secret, such as Jira's site.
    public_values = models.JSONField(default=dict)
    sealed = models.BinaryField(default=b"")
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="credential_name")]
