"""The `postern` program."""

import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "postern.console.settings"
    execute_from_command_line(["postern", *sys.argv[1:]])
