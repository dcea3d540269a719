name: Facebook
authorize_url: https://www.facebook.com/dialog/oauth
token_url: https://graph.facebook.com/oauth/access_token
# Facebook documents PKCE only for its OpenID flow.
pkce: false
client_auth: body
# Without rerequest, a permission that was declined once is never asked for again.
authorize_parameters: {auth_type: rerequest, return_scopes: "true"}
scope_separator: ","
granted_scopes: callback.granted_scopes
long_lived_grant: fb_exchange_token
revoked_signs: [Error validating access token]
# Only a Page's own token can post to it. Made from a long-lived one, it does not expire.
lookup:
  url: https://graph.facebook.com/me/accounts?fields=id,name,access_token&limit=100
  choice: {label: Page, by: [name, id], among: data, token: access_token}
account: [lookup.name]
http_redirect_hosts: [localhost]
clients_url: https://developers.facebook.com/apps/
grants_url: https://www.facebook.com/settings?tab=business_tools
setup:
  - Create an app with Facebook Login, and add the permissions listed here.
  - In the Facebook Login settings, add the redirect URI to Valid OAuth Redirect URIs.
  - Under App settings, copy the App ID as the client ID and the App secret as the client secret.
