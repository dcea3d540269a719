"""A connector file, compiled."""

from collections.abc import Mapping

from postern.connections.catalog.fields import Fields
from postern.connections.catalog.format import ConnectorFormat
from postern.connections.catalog.mistakes import at
from postern.connections.catalog.operation import Operation
from postern.connections.catalog.rules import Rules
from postern.connections.network import urls


class Connector:
    def __init__(self, file: ConnectorFormat, logo: str = "") -> None:
        self.file, self.logo = file, logo
        self.id, self.name, self.prefix = file.id, file.name, file.prefix or file.id
        self.category, self.summary, self.kind, self.url = file.category, file.summary, file.kind, file.url
        self.setup, self.fields, self.auth, self.sign_in = file.setup, file.fields, file.auth, file.sign_in
        self.levels, self.check, self.read_tools = file.levels, file.check, file.read_tools
        self.values = Fields(file)
        self.credential_keys = self.values.keys
        self.clean_values, self.public_values = self.values.clean, self.values.public_values
        self.rules = Rules(file)
        self.operations: dict[str, Operation] = {}
        for name, operation in file.operations.items():
            with at("operations", name):
                self.operations[name] = Operation(name, operation, file, self.values.public)

    def origins(self, public_values: Mapping[str, str]) -> list[str]:
        return [urls.origin_of(self.values.base_url(public_values))] if self.url else []
