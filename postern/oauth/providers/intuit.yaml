name: Intuit
authorize_url: https://appcenter.intuit.com/connect/oauth2
token_url: https://oauth.platform.intuit.com/oauth2/v1/tokens/bearer
# Intuit documents no PKCE.
pkce: false
client_auth: basic
refresh_tokens: rotating
account: [callback.realmId]
values: {realm_id: callback.realmId}
http_redirect_hosts: [localhost]
clients_url: https://developer.intuit.com/dashboard
setup:
  - Create an app with the QuickBooks Online Accounting scope.
  - Add the redirect URI under Settings. Production keys need an https address.
  - Under Keys and credentials, copy the client ID and secret. Development keys reach only sandbox companies.
