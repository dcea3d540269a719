name: Asana
authorize_url: https://app.asana.com/-/oauth_authorize
token_url: https://app.asana.com/-/oauth_token
client_auth: body
account: [token.data.email]
http_redirect_hosts: [localhost]
clients_url: https://app.asana.com/0/my-apps
setup:
  - Create an app. Under OAuth, add the redirect URI and tick the scopes listed here.
  - Under Manage distribution, choose the workspaces that may use it.
  - Copy the client ID and client secret.
