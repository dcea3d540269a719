"""A fake that behaves exactly as one provider's file says, and takes nothing else."""

from urllib.parse import urlsplit

from tests.oauth.fakes import Fake, id_token
from tests.rig import Reply

VALUES = {
    "instance_url": "https://example.my.salesforce.com",
    "realm_id": "9130350000000001",
    "cloud_id": "11111111-2222-3333-4444-555555555555",
    "site": "https://example.atlassian.net",
    "tenant_id": "66666666-7777-8888-9999-000000000000",
}


class Declared(Fake):
    def __init__(self, context, provider):
        self.provider, self.pkce, self.separator = provider, provider.pkce, provider.scope_separator
        self.issuer = provider.issuer
        self.authorize_path = urlsplit(provider.authorize_url).path
        self.token_path = urlsplit(provider.token_url).path
        self.lookup_path = urlsplit(provider.lookup.url).path if provider.lookup else "/none"
        self.defaults = {"rotates": provider.refresh_tokens == "rotating"}
        self.facts = dict.fromkeys(provider.account, "support") | {
            path: VALUES[key] for key, path in provider.values.items()
        }
        self.others = []  # More of what a lookup with a choice lists.
        super().__init__(context)

    def from_source(self, source):
        found = {}
        for path, value in self.facts.items():
            first, *middle, last = path.split(".")
            place = found if first == source else {}
            for key in middle:
                place = place.setdefault(key, {})
            place[last] = value
        return found

    def authorize(self, request):
        asked = request.params
        assert asked[self.provider.client_id_parameter] in self.clients
        assert self.provider.authorize_parameters.items() <= asked.items()
        return super().authorize(request)

    def callback_extras(self):
        scopes = list(self.codes.values())[-1].get("scope", "")
        source, key = self.provider.granted_scopes.split(".")
        return (
            super().callback_extras()
            | self.from_source("callback")
            | ({key: scopes} if source == "callback" else {})
        )

    def fields(self, request):
        assert ("Authorization" in request.headers) == (self.provider.client_auth == "basic")
        as_json = request.headers["Content-Type"] == "application/json"
        assert as_json == (self.provider.body_format == "json")
        form = super().fields(request) | (request.json if as_json else {})
        return form | {"client_id": form[self.provider.client_id_parameter]}

    def grant_fb_exchange_token(self, client, form):
        assert form["fb_exchange_token"] in client.access_tokens
        return self.issue(client, [], refresh=False) | {"expires_in": 60 * 86_400}

    def shape(self, reply):
        scopes, (source, key) = reply.pop("scope"), self.provider.granted_scopes.split(".")
        listed = {key: scopes if key == "scope" else scopes.split()} if source == "token" else {}
        return (
            reply | listed | self.from_source("token") | {"id_token": id_token(self.from_source("id_token"))}
        )

    def whoami(self, request):
        lookup = self.provider.lookup
        assert request.method == lookup.method
        assert (request.json if request.body else None) == lookup.body
        found = self.from_source("lookup")
        if not (choice := lookup.choice):
            return found
        if choice.token:
            bearer = request.headers["Authorization"].removeprefix("Bearer ")
            [client] = [client for client in self.clients.values() if bearer in client.access_tokens]
            found[choice.token] = self.issue(client, [], refresh=False)["access_token"]
        listed = [*self.others, {choice.by[0]: "Example"} | found]
        return {choice.among: listed} if choice.among else listed

    def refuse(self, request, error):
        if error == "invalid_grant" and self.provider.revoked_signs:
            return Reply(
                json={"error": "invalid_request", "message": self.provider.revoked_signs[0]}, status=400
            )
        return super().refuse(request, error)
