"""Backups of the embedded set-up: a ZIP file of the database, the keys and the operator's own files."""

DATABASE = "postern.sqlite3"
SECRET_KEY = "secret.key"  # noqa: S105
PRIVATE_KEY = "private.key"
MANIFEST = "postern-backup.json"
