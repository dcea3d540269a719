"""One entry of an agent's `tools`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator

from postern.connections.catalog import screening
from postern.connections.catalog.format import HeaderName, Kind, Label, Level
from postern.connections.network import urls
from postern.errors import Invalid

OneLine = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2048, pattern=r"^[ -~]*$")]
Address = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2048)]


class Limit(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    calls: int = Field(ge=1, le=1_000_000_000)
    per: Literal["minute", "hour", "day"]


class ConnectionSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Label
    kind: Kind | None = None
    connector: Label | None = None
    url: Address | None = None
    credential: Address | None = None
    credential_key: OneLine | None = None
    header: OneLine | None = None
    prefix: OneLine | None = None
    headers: dict[HeaderName, OneLine] = {}
    auth: Literal["oauth2-refresh", "oauth2-client-credentials"] | None = None
    token_url: Address | None = None
    scopes: list[OneLine] = []
    access: Level | None = None
    limit: Limit | None = None

    @field_validator("url", "token_url")
    @classmethod
    def _is_an_address(cls, url: str | None, info: Any) -> str | None:
        if url:
            try:
                origin = urls.origin_of(url)
            except Invalid as error:
                raise ValueError(error.message) from None
            if info.field_name == "token_url" and not origin.startswith("https://"):
                raise ValueError("must be an https address")
        return url or None

    @field_validator("headers")
    @classmethod
    def _are_not_reserved(cls, headers: dict[str, str]) -> dict[str, str]:
        for name in filter(screening.is_reserved_header, headers):
            raise ValueError(f"{name} is a header that only Postern sets")
        return headers

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if self.kind == "web" and (self.url or self.credential):
            raise ValueError("the web takes no `url` and no `credential`")
        if not (self.connector or self.kind == "web" or (self.kind and self.url)):
            raise ValueError("give a `connector`, or a `kind` and a `url`")
        if self.auth and not (self.token_url or self.connector):
            raise ValueError(f"`auth: {self.auth}` needs a `token_url`")
        return self
