"""Requests from Schemathesis, made in a process of their own.

What it draws depends on Python's hash seed and on the modules that are loaded, so its own seed is not enough.
"""

import json
import os
import pickle
import re
import subprocess
import sys
from contextlib import suppress

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

EXAMPLES = int(os.environ.get("POSTERN_TEST_FUZZ_EXAMPLES", "8"))
SEED = int(os.environ.get("POSTERN_TEST_FUZZ_SEED", "1"))
ENDINGS = st.text("az09-./", min_size=1, max_size=4) | st.text(max_size=12)


def operations_of(document):
    schema = schemathesis.openapi.from_dict(document)
    schema.config.generation.update(with_security_parameters=False)
    return [result.ok() for result in schema.get_all_operations()]


def generate(document):
    """For each operation's label: whether it fits, its path's parameters, query and body, and a text."""
    command, env = [sys.executable, "-P", __file__], os.environ | {"PYTHONHASHSEED": "0"}
    given = json.dumps(document).encode()
    done = subprocess.run(command, input=given, env=env, stdout=subprocess.PIPE, check=True)
    return pickle.loads(done.stdout)


def _drawn(operation, mode):
    fits, found = mode is GenerationMode.POSITIVE, []
    # Any text fits a path, so Schemathesis would search in vain for a wrong one.
    fixed = {} if fits else {"path_parameters": dict.fromkeys(re.findall(r"\{(\w+)\}", operation.path), 1)}

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES if operation.body and fits else EXAMPLES // 2 + 1,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode, **fixed), ENDINGS)
    def collect(case, text):
        body = b"" if isinstance(case.body, schemathesis.core.NotSet) else case.body
        found.append((fits, case.path_parameters if fits else {}, case.query or {}, body, text))

    with suppress(Unsatisfiable):  # Some queries, too, take any text.
        collect()
    assert found or not fits, operation.label
    return found


def _all_drawn(operation):
    modes = [GenerationMode.POSITIVE] if operation.path.count("{") > 1 else []
    modes = GenerationMode if operation.body or operation.query else modes
    return [each for mode in modes for each in _drawn(operation, mode)]


if __name__ == "__main__":
    drawn = {each.label: _all_drawn(each) for each in operations_of(json.load(sys.stdin))}
    pickle.dump(drawn, sys.stdout.buffer)
