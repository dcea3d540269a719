"""django-ninja, made to read input in one way, to give errors one shape, and to describe both."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation
from ninja.parser import Parser

from postern import jsontext
from postern.console import failures
from postern.errors import Invalid, PosternError, Unauthorized, nearest

ERROR_SCHEMA = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message"],
            "properties": {name: {"type": "string"} for name in ("code", "message", "field")},
        }
    },
}
SLUG_PARAMETER = {"in": "path", "name": "slug", "required": True, "schema": {"type": "string"}}
PLAINER = {
    "missing": "This is required",
    "extra_forbidden": "There is no such field",
    "model_type": "Input should be a JSON object",
    "model_attributes_type": "Input should be a JSON object",
    # Pydantic's own words for these quote the input.
    "union_tag_invalid": "This is none of the known kinds",
    "uuid_parsing": "Input should be a UUID",
}


class StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        value = jsontext.parse(request.body)
        if rb"\u0000" in request.body.replace(rb"\\", b""):
            raise Invalid("The body holds a NUL character (\\u0000), which cannot be stored.")
        return value


class StrictApi(NinjaAPI):
    def __init__(self, **options: Any) -> None:
        super().__init__(parser=StrictParser(), **options)
        self.add_decorator(_refuse_unknown_parameters)

    def on_exception(self, request: HttpRequest, exc: Any) -> HttpResponse:
        if isinstance(exc, AuthenticationError):
            exc = Unauthorized("Send an API token in the header 'Authorization: Bearer <token>'.")
        elif isinstance(exc, ValidationError):
            exc = _invalid(exc.errors)
        elif isinstance(exc, HttpError) and isinstance(exc.__cause__, PosternError):
            exc = exc.__cause__  # What the parser raised.
        if error := failures.explain(exc):
            return failures.as_json(error)
        raise exc

    def get_openapi_operation_id(self, operation: Operation) -> str:
        return f"{operation.view_func.__module__.rpartition('.')[2]}_{operation.view_func.__name__}"

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        schema = super().get_openapi_schema(**options)
        schema["components"]["schemas"]["Error"] = ERROR_SCHEMA
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        error = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
        needs = {
            self.get_openapi_operation_id(operation): getattr(operation.auth_callbacks[0], "need", None)
            for router in self._get_bound_routers()
            for view in router.path_operations.values()
            for operation in view.operations
        }
        for path, methods in schema["paths"].items():
            for described in methods.values():
                described["security"] = [{"token": []}]
                described["x-role"] = needs[described["operationId"]]
                described["responses"]["default"] = {"description": "An error", "content": error}
                if "{slug}" in path:
                    described["parameters"].insert(0, SLUG_PARAMETER)
        return schema


def _invalid(problems: list[dict[str, Any]]) -> Invalid:
    """Names each field, and never its value, which may be a secret."""
    # A place in a body starts with "body" and the name of the view's argument.
    places = [problem["loc"][2 if problem["loc"][0] == "body" else 1 :] for problem in problems[:5]]
    fields = [".".join(str(part)[:64] for part in place) or "body" for place in places]
    causes = (PLAINER.get(one["type"]) or one["msg"].removeprefix("Value error, ") for one in problems)
    sentences = (f"{field}: {cause.rstrip('.')}." for field, cause in zip(fields, causes, strict=False))
    return Invalid(" ".join(sentences), field=fields[0])


def _refuse_unknown_parameters(view: Any) -> Callable[..., Any]:
    """A mistyped filter must not pass for a list with no filter."""
    queries = [model for model in view._ninja_operation.models if model.__ninja_param_source__ == "query"]
    known = {name for model in queries for name in model.__ninja_flatten_map__}

    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> Any:
        for name in request.GET.keys() - known:
            raise Invalid(f"There is no parameter '{name[:64]}'. {nearest(name, known)}", field=name[:64])
        return view(request, **arguments)

    return checked
