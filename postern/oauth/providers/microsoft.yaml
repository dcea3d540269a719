name: Microsoft
authorize_url: https://login.microsoftonline.com/common/oauth2/v2.0/authorize
token_url: https://login.microsoftonline.com/common/oauth2/v2.0/token
client_auth: body
authorize_parameters: {prompt: select_account}
scopes: [openid, profile, offline_access]
scope_prefix: https://graph.microsoft.com/
refresh_tokens: rotating
revoked_signs: [interaction_required]
account: [id_token.preferred_username]
http_redirect_hosts: [localhost]
clients_url: https://entra.microsoft.com/#view/Microsoft_AAD_RegisteredApps/ApplicationsListBlade
grants_url: https://myapps.microsoft.com
setup:
  - Under App registrations, make a new registration for accounts in any organizational directory.
  - Add the redirect URI for the Web platform.
  - Under Certificates & secrets, add a client secret and copy its Value, not its ID.
  - The client ID is the Application (client) ID on the Overview page.
