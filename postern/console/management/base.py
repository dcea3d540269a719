from argparse import SUPPRESS
from typing import Any

from django.core.management.base import BaseCommand, CommandParser


class PosternCommand(BaseCommand):
    """A command without Django's system checks, which import every view, or its options in the help."""

    requires_system_checks = []

    def add_base_argument(self, parser: CommandParser, *args: Any, **kwargs: Any) -> None:
        parser.add_argument(*args, **kwargs).help = SUPPRESS
