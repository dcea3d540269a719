"""Settings for code that runs in the test process itself. Installations under test have their own."""

import os
import tempfile

for name in [name for name in os.environ if name.startswith("POSTERN_") and "TEST" not in name]:
    del os.environ[name]
_home = tempfile.TemporaryDirectory(prefix="postern-tests-")
os.environ["POSTERN_HOME"] = _home.name
os.environ["POSTERN_SECRET_KEY"] = os.urandom(32).hex()

from postern.console.settings import *  # noqa: E402, F403

# A file, because threads that share a database in memory fail at once where they should wait.
DATABASES["default"]["TEST"] = {"NAME": f"{_home.name}/test.sqlite3"}  # noqa: F405
