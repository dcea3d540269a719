from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from postern.console.management import agent_files, remote
from postern.console.management.base import PosternCommand


class Command(PosternCommand):
    help = "Print a workspace's agents as a file for `postern apply`. It holds no secret."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("names", nargs="*", metavar="AGENT", help="all by default")
        parser.add_argument("--format", choices=["yaml", "json"], default="yaml")
        remote.add_workspace_option(parser)

    def handle(self, *_: Any, names: list[str], format: str, workspace: str | None, **options: Any) -> str:
        api = remote.Remote(workspace)
        named = [api.request("GET", f"/agents/{remote.segment(name)}") for name in dict.fromkeys(names)]
        agents = named or _every_agent(api)
        return agent_files.write(
            [agent_files.Entry(name=each["name"], spec=each["spec"]) for each in agents], format
        )


def _every_agent(api: remote.Remote) -> Iterator[dict[str, Any]]:
    cursor = ""
    while cursor is not None:
        page = api.request("GET", f"/agents?limit=100&cursor={remote.segment(cursor)}")
        yield from page["items"]
        cursor = page["next"]
