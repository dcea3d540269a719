"""The examples in the project's Markdown pages, for tests to run as they stand."""

import re
import shlex
import subprocess

from tests.rig import markers
from tests.rig.programs import ROOT, require

FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")


def blocks(page):
    """Each code block's language and text. `page` is a path from the project's root."""
    return FENCE.findall((ROOT / page).read_text())


def examples(page, language):
    return [text for found, text in blocks(page) if found == language]


def shell(installation, script, cwd=None, **variables):
    """What the script prints, with `postern` as that installation's. Every command must succeed."""
    postern = f'postern() {{ {shlex.join(installation.program)} "$@"; }}\n'
    for program in {"curl", "jq"} & set(re.findall(r"\w+", script)):
        require(program)
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", postern + script],
        cwd=cwd,
        env=installation.env | {"no_proxy": "*"} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    installation.hearing.doubt()
    assert done.returncode == 0, done.stderr
    markers.assert_none_in(done.stdout + done.stderr, "what an example printed")
    return done.stdout
