"""Real Postern processes for tests to drive, and recording fakes of the services beyond them."""

from tests.rig.installation import Installation
from tests.rig.markers import secret
from tests.rig.programs import Process, eventually, free_port, npm_package, require
from tests.rig.service import Reply, Service
from tests.rig.workspace import Agent, Workspace

__all__ = [
    "Agent",
    "Installation",
    "Process",
    "Reply",
    "Service",
    "Workspace",
    "eventually",
    "free_port",
    "npm_package",
    "require",
    "secret",
]
