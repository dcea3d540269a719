"""The database's settings: SQLite in the data folder, unless a URL names another."""

from pathlib import Path
from typing import Any

import dj_database_url

from postern.errors import Invalid

_SQLITE = "django.db.backends.sqlite3"
_OPTIONS: dict[str, dict[str, Any]] = {
    _SQLITE: {
        # In the default mode, a transaction that reads and then writes fails at once if another is writing.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA journal_size_limit=67108864",
    },
    "django.db.backends.postgresql": {
        "application_name": "postern",
        "connect_timeout": 5,
        # A server that vanishes without closing its connections is noticed in about half a minute.
        "keepalives_idle": 15,
        "keepalives_interval": 5,
        "keepalives_count": 3,
        "tcp_user_timeout": 30_000,
    },
}


def configuration(url: str, home: Path) -> dict[str, Any]:
    database: dict[str, Any] = {"ENGINE": _SQLITE, "NAME": str(home / "postern.sqlite3")}
    try:
        if url.strip():
            database = dict(dj_database_url.parse(url.strip()))
        options = _OPTIONS[database["ENGINE"]] | database.get("OPTIONS", {})
    except (KeyError, ValueError):
        raise Invalid(
            "POSTERN_DATABASE_URL must look like postgres://USER:PASSWORD@HOST:PORT/NAME, "
            "with any punctuation in the password percent-encoded."
        ) from None
    return database | {"OPTIONS": options, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
