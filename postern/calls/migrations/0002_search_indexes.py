"""Workers go on recording while PostgreSQL builds these, and a run that was interrupted can be repeated."""

from typing import Any

from django.db import migrations, models


def _options(editor: Any) -> dict[str, bool]:
    return {"concurrently": True} if editor.connection.vendor == "postgresql" else {}


def _drop(editor: Any, name: str) -> None:
    editor.execute(f"DROP INDEX {'CONCURRENTLY' if _options(editor) else ''} IF EXISTS {name}")


class Add(migrations.AddIndex):
    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        _drop(schema_editor, self.index.name)
        model = to_state.apps.get_model(app_label, self.model_name)
        schema_editor.add_index(model, self.index, **_options(schema_editor))


class Remove(migrations.RemoveIndex):
    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        _drop(schema_editor, self.name)


def _index(name: str, *fields: str, **condition: Any) -> Add:
    return Add("call", models.Index(fields=fields, name=name, condition=models.Q(**condition) or None))


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("calls", "0001_initial")]

    operations = [
        _index("call_pending_of", "agent", "state", state="pending"),
        _index("call_to_join", "fingerprint", "agent", joinable=True),
        _index("call_of_agent", "agent", "id", "connection", "state"),
        _index("call_in_state", "state", "workspace", "id", "agent", "connection"),
        _index("call_on_connection", "connection", "workspace", "id", "agent", "state"),
        _index("call_for_approval", "workspace", "id", "agent", "connection", "state", effect="approval"),
        Remove("call", "call_pending"),
        Remove("call", "call_joinable"),
        Remove("call", "call_by_agent"),
        Remove("call", "call_by_state"),
        Remove("call", "call_by_connection"),
        Remove("call", "call_approvals"),
    ]
