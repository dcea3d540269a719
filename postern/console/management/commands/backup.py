from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from postern.console.management.backups import making
from postern.console.management.base import PosternCommand


class Command(PosternCommand):
    help = "Write the embedded database, the keys and your own connectors to a file, running or not."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a new file, such as postern-backup.zip")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        names = making.make(file.expanduser())
        self.stdout.write(
            f"Wrote {file}, with {', '.join(names)}.\n"
            "It holds the keys and is not encrypted: whoever reads it can open every credential. "
            "Only this user has access to it. Keep it as you keep a secret."
        )
