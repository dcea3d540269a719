"""Reads connector files."""

import os
from functools import cache
from pathlib import Path

import yaml
from django.conf import settings

from postern.connections.catalog.connector import Connector
from postern.connections.catalog.format import ConnectorFormat

HERE = Path(__file__).parent


@cache
def everything() -> dict[str, Connector]:
    own = Path(os.environ.get("POSTERN_CONNECTORS") or settings.POSTERN_HOME / "connectors")
    found = {}
    for path in [*sorted(HERE.glob("connectors/*.yaml")), *sorted(own.glob("*.yaml"))]:
        file = ConnectorFormat.model_validate(yaml.load(path.read_bytes(), yaml.CSafeLoader))
        logo = HERE / "logos" / f"{file.id}.svg"
        found[file.id] = Connector(file, logo.read_text() if logo.exists() else "")
    return found


def connectors_mentioning(domain: str) -> list[Connector]:
    return [connector for connector in everything().values() if domain in connector.url]
