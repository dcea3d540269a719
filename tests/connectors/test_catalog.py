"""The catalog as a whole."""

import re
from xml.etree import ElementTree

import pytest

from postern.connections import catalog
from tests.connectors.bench import IDS
from tests.connectors.sources import SPECS


@pytest.mark.parametrize("id", IDS)
def test_a_connector_loads_and_tells_an_editor_what_to_do(id):
    connector = catalog.get(id)

    assert connector.setup
    assert all(url.startswith("https://") for url in (connector.url, *connector.file.origins) if url)
    if connector.kind == "http" and "write" in connector.levels:
        assert any(operation.access == "write" for operation in connector.operations.values())
    if connector.logo:
        elements = list(ElementTree.fromstring(connector.logo).iter())
        assert {e.tag.rpartition("}")[2] for e in elements} <= {"svg", "g", "path", "circle", "rect"}
        assert not [name for e in elements for name in e.attrib if re.search("^on|href|^style$", name)]


@pytest.mark.parametrize("id", IDS)
def test_a_read_is_a_get_or_a_post_to_a_named_endpoint(id):
    for pattern in catalog.get(id).file.reads:
        methods, _, path = pattern.partition(" ")
        assert methods in ("GET", "POST", "GET|POST"), pattern
        assert methods == "GET" or "*" not in path.rpartition("/")[2], pattern


def test_default_connection_names_differ():
    prefixes = [catalog.get(id).prefix for id in IDS]
    assert len(set(prefixes)) == len(prefixes)


@pytest.fixture
def promised():
    if not (path := SPECS.parent / "catalog.md").exists():
        pytest.skip("the list of connectors, kept with the specs, is not beside this checkout")
    return path.read_text()


def test_every_promised_connector_exists(promised):
    core = re.search(r"## Thirteen core connectors\s+(.*)", promised)[1]
    ids = {*re.findall(r"`([a-z-]+)`", core), *re.findall(r"\w\)? \(`([a-z-]+)`\)", promised)}
    assert len(ids) == 47
    assert ids - set(IDS) == set()


def test_every_promised_operation_takes_its_promised_arguments(promised):
    rows = re.findall(r"(?m)^\| `([\w-]+)\.(\w+)` \| ([RW])[^|]*\|[^|]*\|([^|]*)\|([^|]*)\|", promised)
    rows += [
        (p, name, "", args, "") for p, name, args in re.findall(r"`([\w-]+)\.(\w+)`\(([^)]*)\)", promised)
    ]
    by_prefix = {catalog.get(id).prefix: catalog.get(id) for id in IDS}
    wrong = []
    for prefix, name, access, arguments, result in rows:
        if not (operation := prefix in by_prefix and by_prefix[prefix].operations.get(name)):
            wrong.append(f"{prefix}.{name} is missing")
            continue
        names = re.findall(r"(\w+)(\??)(?:→\w+)?", re.sub(r"\(.*?\)", "", arguments))
        schema = operation.input_schema
        wrong += [f"{prefix}.{name} lacks {arg}" for arg, _ in names if arg not in schema["properties"]]
        needed = set(schema.get("required", ())) - {arg for arg, optional in names if not optional}
        wrong += [f"{prefix}.{name} must not require {arg}" for arg in needed]
        if access and operation.access[0] != access.lower():
            wrong.append(f"{prefix}.{name} must not be a {operation.access}")
        if result and operation.format.result.path.partition("|")[0] != result.strip(" `").replace(
            "whole", ""
        ):
            wrong.append(f"{prefix}.{name} must return {result}")
    assert len(rows) > 80
    assert not wrong, "\n".join(wrong)
