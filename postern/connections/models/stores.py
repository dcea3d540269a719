from django.db import models

from postern.connections.models.keys import SealedField
from postern.workspaces.models import Workspace


class Store(models.Model):
    """A secret store outside Postern. Its kind, settings and prefix never change, so that neither its login
    nor a credential can be turned towards another place."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="stores")
    name = models.CharField(max_length=64)
    kind = models.CharField(max_length=16)
    settings = models.JSONField(default=dict)
    prefix = models.CharField(max_length=100, blank=True)
    # Empty where the worker's own identity is used.
    sealed_login = SealedField(default=b"")
    is_default = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "name"], name="store_name"),
            models.UniqueConstraint(
                fields=["workspace"], condition=models.Q(is_default=True), name="one_default_store"
            ),
        ]

    @property
    def sealing_context(self) -> str:
        return f"store:{self.workspace_id}:{self.pk}"


class Leftover(models.Model):
    """A secret that Postern wrote for a credential since deleted, until the store has removed it."""

    store = models.ForeignKey(Store, models.CASCADE, related_name="leftovers")
    path = models.CharField(max_length=255)
    mark = models.CharField(max_length=32)
    due_at = models.DateTimeField()
