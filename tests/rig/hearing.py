"""Workers hear of a change a moment after it commits. A test's next call to the gateway waits for that."""

import os
import threading

from tests.rig.programs import eventually

CHANGES_HOLD_WITHIN = 1  # Second, as Postern promises.


class Hearing:
    """`folder` is where the workers of `observed.py` say how far they have read."""

    def __init__(self, installation, folder):
        self.installation = installation
        self.folder = folder
        self.in_doubt = False
        self._lock = threading.Lock()
        folder.mkdir()

    def doubt(self, *_):
        self.in_doubt = True

    def settle_doubt(self, *_):
        with self._lock:
            if self.in_doubt:
                self.in_doubt = False
                self.catch_up()

    def catch_up(self):
        """Returns once every running worker has acted on every change so far."""
        installation = self.installation
        if self._heard() and (not installation.production or installation.postgresql.running):
            [[newest]] = installation.sql("SELECT max(id) FROM runtime_event WHERE topic != 'call'")
            eventually(lambda: all(heard >= (newest or 0) for heard in self._heard()), interval=0.005)

    def _heard(self):
        return [int(file.read_text() or -1) for file in self.folder.iterdir() if _is_running(int(file.name))]


def _is_running(pid):
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
