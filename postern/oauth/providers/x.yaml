name: X
authorize_url: https://x.com/i/oauth2/authorize
token_url: https://api.x.com/2/oauth2/token
client_auth: basic
scopes: [tweet.read, users.read, offline.access]
refresh_tokens: rotating
revoked_signs: [Value passed for the token was invalid]
lookup: {url: "https://api.x.com/2/users/me"}
account: [lookup.data.username]
http_redirect_hosts: [127.0.0.1, localhost]
clients_url: https://developer.x.com/en/portal/dashboard
grants_url: https://x.com/settings/connected_apps
setup:
  - In your app, set up User authentication for the type Web App.
  - Enter the redirect URI as the Callback URI.
  - Copy the OAuth 2.0 client ID and client secret, not the API key.
