"""A connector's operation, compiled."""

from postern.connections.catalog.arguments import Arguments
from postern.connections.catalog.format import ConnectorFormat, OperationFormat
from postern.connections.catalog.mistakes import Mistake
from postern.connections.catalog.requests import RequestTemplate
from postern.connections.catalog.results import compile_result
from postern.connections.catalog.templates import Names


class Operation:
    def __init__(self, name: str, format: OperationFormat, file: ConnectorFormat, fields: list[str]) -> None:
        if not format.request:
            raise Mistake("needs a `request`")
        names = Names(args=format.args, fields=fields)
        self.name, self.format = name, format
        self.summary, self.access, self.method = format.summary, format.access, format.request.method
        self.arguments = Arguments(format, file.defs, names)
        self.input_schema = self.arguments.schema
        self.request = RequestTemplate(format.request, names, file)
        self.result = compile_result(format.result, paged=bool(format.page))
