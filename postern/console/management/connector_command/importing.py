"""`import`: sends a description or a connector file to a running installation."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from postern.connections.openapi import documents
from postern.console.management.remote import Remote, segment
from postern.errors import Invalid, nearest

Operation = dict[str, Any]


def run(path: Path, options: dict[str, Any]) -> Iterator[str]:
    try:
        with path.open("rb") as file:
            text = documents.text_of(file.read(documents.MAX_BYTES + 1))
    except OSError as error:
        raise Invalid(f"{path} cannot be read: {error.strerror}.") from None
    document, remote = documents.parse(text), Remote(options["workspace"])
    if "auth" in document and document.keys().isdisjoint(("openapi", "swagger")):
        yield from _summary(_upload(remote, text, str(document.get("id")), options), remote)
        return
    body = {"document": text, "auth": _auth(options)}
    chooses = options["operations"] or options["reads"] or options["list"]
    described = remote.request("POST", "/connector-imports/preview", body)["operations"] if chooses else []
    picked = _selected(described, options["operations"]) if options["operations"] else described
    reads = {each["name"] for each in _selected(described, options["reads"]) if each["name"]}
    if options["list"]:
        yield from (_line(each, reads) for each in picked)
        return
    body |= {key: options[key] for key in ("id", "name", "url", "replace") if options[key]}
    names = [each["name"] for each in picked if each["name"]] if options["operations"] else None
    made = remote.request("POST", "/connector-imports", body | {"operations": names, "reads": sorted(reads)})
    yield from (f"Left out {each['method']} {each['path']}: {each['left_out']}" for each in made["left_out"])
    yield from (f"{each['name']}: {' '.join(each['notes'])}" for each in made["noted"])
    yield from _summary(made, remote)
    if not reads:
        yield "Every operation is a write. Confirm the reads with --reads, for example --reads GET --replace."


def _upload(remote: Remote, text: str, id: str, options: dict[str, Any]) -> Any:
    for key in ("id", "name", "url", "auth", "operations", "reads", "list"):
        if options[key]:
            raise Invalid(f"--{key} is for an OpenAPI description, and this is a connector file.")
    if options["replace"]:
        return remote.request("PUT", f"/connectors/{segment(id)}", {"document": text})
    return remote.request("POST", "/connectors", {"document": text})


def _auth(options: dict[str, Any]) -> dict[str, str] | None:
    if not options["auth"]:
        return None
    kind, _, detail = options["auth"].partition(":")
    if kind == "header":
        header, _, prefix = detail.partition(":")
        return {"type": kind, "header": header, "prefix": prefix}
    return {"type": kind, "param" if kind == "query" else "token_url": detail}


def _selected(described: list[Operation], selectors: list[str]) -> list[Operation]:
    def labels(each: Operation) -> list[str]:
        return [each["name"], each["method"], *(f"tag:{tag}" for tag in each["tags"])]

    chosen = set()
    for selector in (part.strip() for given in selectors for part in given.split(",") if part.strip()):
        found = {i for i, each in enumerate(described) if any(fnmatchcase(x, selector) for x in labels(each))}
        if not found:
            known = {label for each in described for label in labels(each)}
            raise Invalid(f"No operation matches {selector!r}. {nearest(selector, sorted(known))}")
        chosen |= found
    return [described[index] for index in sorted(chosen)]


def _line(each: Operation, reads: set[str]) -> str:
    access = "left out" if each["left_out"] else "read" if each["name"] in reads else "write"
    tags = ",".join(each["tags"])
    return "\t".join(
        [each["name"], access, each["method"], each["path"], tags, each["left_out"] or each["summary"]]
    )


def _summary(made: dict[str, Any], remote: Remote) -> Iterator[str]:
    accesses = [operation["access"] for operation in made["operations"]]
    yield f"Saved {made['id']} (reads: {accesses.count('read')}, writes: {accesses.count('write')})."
    yield f"Address: {made['url']}. Credential: {', '.join(made['credential_keys']) or 'none'}."
    yield remote.page_url(f"/connectors/{made['id']}")
