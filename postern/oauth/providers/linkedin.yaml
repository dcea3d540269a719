name: LinkedIn
authorize_url: https://www.linkedin.com/oauth/v2/authorization
token_url: https://www.linkedin.com/oauth/v2/accessToken
# LinkedIn answers invalid_client to a web app that sends a verifier.
pkce: false
client_auth: body
scopes: [openid, profile]
revoked_signs: ["refresh token is invalid, expired or revoked"]
lookup: {url: "https://api.linkedin.com/v2/userinfo"}
account: [lookup.name]
http_redirect_hosts: [localhost, 127.0.0.1]
clients_url: https://www.linkedin.com/developers/apps
grants_url: https://www.linkedin.com/mypreferences/d/data-sharing-for-permitted-services
setup:
  - Create an app. Under Products, add Sign In with LinkedIn using OpenID Connect, and those that offer the scopes listed here.
  - Under Auth, add the redirect URI, then copy the client ID and client secret.
