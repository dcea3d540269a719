from django.db import models


class Event(models.Model):
    """A change that every worker must hear of."""

    topic = models.CharField(max_length=32)
    key = models.CharField(max_length=128)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)


class Worker(models.Model):
    """A live worker's lease."""

    id = models.CharField(primary_key=True, max_length=32)
    hostname = models.CharField(max_length=255)
    started_at = models.DateTimeField(auto_now_add=True)
    seen_at = models.DateTimeField()
