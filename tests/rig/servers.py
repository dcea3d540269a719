"""PostgreSQL and Redis, private to one installation."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.rig.programs import Process, free_port, listening, require


class PostgreSQL(Process):
    stop_signal = signal.SIGINT  # On SIGTERM it would wait for its clients to leave.
    kill_signal = signal.SIGQUIT  # A crash, which also ends its own children.

    def __init__(self, logs, copy_of=None):
        initdb, postgres = require("initdb"), require("postgres")
        port = free_port()
        self.url = f"postgres://postern@127.0.0.1:{port}/postgres"
        # Outside pytest's folders, which another user cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="postern-postgresql-"))
        options = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        init = [initdb, "-D", self.folder, "-U", "postern", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        init = ["cp", "-Rp", f"{copy_of}/.", self.folder] if copy_of else init
        subprocess.run(init, check=True, stdout=subprocess.DEVNULL, **options)
        command = [postgres, "-D", self.folder, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        super().__init__(command, logs / "postgresql.log", self._answers, **options)

    def _answers(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)


class Redis(Process):
    """It starts empty each time. Its journals are kept, to show all that it was ever given."""

    def __init__(self, logs):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        self.folder = logs / "redis"
        self.folder.mkdir()
        command = [require("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
        command += ["--appendonly", "yes", "--appendfsync", "no", "--auto-aof-rewrite-percentage", "0"]
        super().__init__(command, logs / "redis.log", lambda: listening(port))

    def launch(self):
        self.options["cwd"] = tempfile.mkdtemp(dir=self.folder)
        return super().launch()
