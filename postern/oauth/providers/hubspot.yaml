name: HubSpot
authorize_url: https://app.hubspot.com/oauth/authorize
token_url: https://api.hubapi.com/oauth/2026-03/token
# HubSpot documents no PKCE for apps that call its REST API.
pkce: false
client_auth: body
scopes: [oauth]
granted_scopes: token.scopes
revoked_signs: [BAD_REFRESH_TOKEN, BAD_HUB]
account: [token.hub_id]
http_redirect_hosts: [localhost]
clients_url: https://developers.hubspot.com
setup:
  - Create an app that authenticates with OAuth.
  - Give it the read scopes listed here as required scopes, and any write scopes as conditionally required.
  - Add the redirect URI, then copy the client ID and client secret from the Auth tab.
