"""`check --deploy` is tested with the console's shell, and private files with the first run."""

import re

import pytest

from tests.rig import Installation


def test_a_new_installation_has_keys_of_its_own_no_account_and_no_debug_mode(installation, tmp_path):
    tempting = {"DEBUG": "1", "DJANGO_DEBUG": "1", "POSTERN_DEBUG": "1", "POSTERN_DEMO_TOKEN": "guess"}
    with Installation(tmp_path, workers=1, set_up=False, env=tempting) as fresh:
        for name in "secret.key", "private.key":
            assert (fresh.home / name).read_text() != (installation.home / name).read_text()
        for table in "workspaces_user", "workspaces_apitoken", "agents_agentkey":
            assert fresh.sql(f"SELECT COUNT(*) FROM {table}") == [(0,)]
        for path in "/nowhere", "/admin/", "/demo/guess":
            page = fresh.client(fresh.url).get(path)
            assert (page.status_code, re.search("URLconf|DEBUG|demo.css", page.text)) == (404, None)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("POSTERN_RECORD_DAYS", "0"),
        ("POSTERN_RECORD_DAYS", "90d"),
        ("POSTERN_LOG_FORMAT", "xml"),
        ("POSTERN_METRICS_TOKEN", "change-me"),
    ],
)
def test_a_bad_setting_stops_the_program_by_name(tmp_path, name, value):
    done = Installation(tmp_path, env={name: value}).command("doctor")

    assert (done.returncode, done.stderr.startswith(f"{name} must")) == (1, True), done.stderr
