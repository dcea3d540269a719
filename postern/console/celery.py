"""The workers' Celery app."""

from celery import Celery

from postern.runtime import broker

# Celery's Django fix-up would put the current folder on the import path.
app = Celery("postern", fixups=[])
app.conf.update(broker.configuration())
app.set_default()
