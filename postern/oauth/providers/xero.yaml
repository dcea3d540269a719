name: Xero
issuer: https://identity.xero.com
authorize_url: https://login.xero.com/identity/connect/authorize
token_url: https://identity.xero.com/connect/token
client_auth: basic
scopes: [offline_access]
refresh_tokens: rotating
lookup:
  url: https://api.xero.com/connections
  choice: {label: Organisation, by: [tenantName, tenantId]}
account: [lookup.tenantName]
values: {tenant_id: lookup.tenantId}
http_redirect_hosts: [localhost]
clients_url: https://developer.xero.com/app/manage
grants_url: https://apps.xero.com/connected
setup:
  - Create an app of the type Web app, with the redirect URI.
  - Under Configuration, generate a secret and copy it with the client ID.
