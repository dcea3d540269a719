"""Settings, all from the environment."""

import os
from pathlib import Path

import dj_database_url

PACKAGE = Path(__file__).resolve().parent.parent
POSTERN_HOME = Path(os.environ.get("POSTERN_HOME") or "~/.postern").expanduser().resolve()
POSTERN_URL = (os.environ.get("POSTERN_URL") or "http://127.0.0.1:8000").rstrip("/")
POSTERN_GATEWAY_URL = (os.environ.get("POSTERN_GATEWAY_URL") or "http://127.0.0.1:8001").rstrip("/")
POSTERN_REDIS_URL = os.environ.get("POSTERN_REDIS_URL", "")
SECRET_KEY = os.environ.get("POSTERN_SECRET_KEY", "")

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "postern.runtime",
    "postern.workspaces",
    "postern.connections",
    "postern.oauth",
    "postern.agents",
    "postern.calls",
    "postern.console",
]
DATABASES = {
    "default": dj_database_url.parse(
        os.environ.get("POSTERN_DATABASE_URL") or f"sqlite:///{POSTERN_HOME}/postern.sqlite3"
    )
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "workspaces.User"
USE_TZ = True
TIME_ZONE = "UTC"
