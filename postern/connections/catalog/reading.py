"""From a connector's YAML to a Connector, or to an error that names the file and the key."""

import re
from typing import Any

import pydantic
import yaml

from postern.connections.catalog.connector import Connector
from postern.connections.catalog.format import ConnectorFormat
from postern.connections.catalog.mistakes import Mistake, at
from postern.connections.network.addresses import Reach
from postern.errors import Invalid

_TAG = "tag:yaml.org,2002:"
_PLAINER = {
    "extra_forbidden": "is not a key of the format",
    "missing": "is missing",
    "model_type": "must hold keys and values",
}


class _Loader(yaml.CSafeLoader):
    """YAML as its writer means it: `no`, `2026-03-10` and `0123` are text, and a repeated key is an error."""

    yaml_implicit_resolvers = {
        first: [(tag, form) for tag, form in resolvers if tag in (f"{_TAG}null", f"{_TAG}merge")]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        if not hasattr(node, "checked"):  # Once merged into, a mapping rightly repeats keys.
            node.checked = seen = set()  # type: ignore[attr-defined]
            for key, _ in node.value:
                if (name := str(key.value)) in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {name!r} is repeated", problem_mark=key.start_mark
                    )
                seen.add(name)
                key.tag = key.tag if name == "<<" else f"{_TAG}str"
        super().flatten_mapping(node)


for _kind, _form in {
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?[0-9]+\.[0-9]+(e[-+][0-9]{1,2})?",
}.items():
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"(?:{_form})$"), list("tTfF-0123456789"))


def parse_yaml(data: bytes, source: str) -> Any:
    try:
        return yaml.load(data, _Loader)  # noqa: S506
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "Indent with spaces, and quote a value that starts with a symbol or holds a colon."
        is_syntax = type(error) is not yaml.MarkedYAMLError
        raise Invalid(
            f"{source}, line {line}: {error.problem}. {hint * is_syntax}".strip(), line=line
        ) from None
    except yaml.YAMLError as error:
        raise Invalid(f"{source} is not YAML in UTF-8 or UTF-16: {error}") from None


def compile_connector(
    definition: Any, source: str, *, logo: str = "", reach: Reach = Reach.INTERNAL, is_stored: bool = False
) -> Connector:
    """The schemas of one that `is_stored` were checked when it was saved."""
    try:
        connector = Connector(ConnectorFormat.model_validate(definition), logo=logo, reach=reach)
        for name, operation in () if is_stored else connector.operations.items():
            with at("operations", name):
                operation.arguments.check_schema()
        return connector
    except pydantic.ValidationError as error:
        mistakes = [Mistake(_PLAINER.get(e["type"], e["msg"]), *e["loc"]) for e in error.errors()[:10]]
    except Mistake as mistake:
        mistakes = [mistake]
    except RecursionError:
        mistakes = [Mistake("it nests too deeply")]
    keys = [".".join(map(str, mistake.keys)) for mistake in mistakes]
    problems = (mistake.problem.removeprefix("Value error, ").rstrip(".") for mistake in mistakes)
    message = "; ".join(f"{key}: {text}" if key else text for key, text in zip(keys, problems, strict=True))
    raise Invalid(f"{source}: {message}.", code="invalid_connector", field=keys[0])
