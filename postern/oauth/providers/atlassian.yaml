name: Atlassian
authorize_url: https://auth.atlassian.com/authorize
token_url: https://auth.atlassian.com/oauth/token
# Atlassian documents no PKCE for apps that have a secret.
pkce: false
client_auth: body
body_format: json
authorize_parameters: {audience: api.atlassian.com, prompt: consent}
scopes: [offline_access]
refresh_tokens: rotating
revoked_signs: [refresh_token is invalid]
lookup:
  url: https://api.atlassian.com/oauth/token/accessible-resources
  choice: {label: Site, by: [name, url, id]}
account: [lookup.url]
values: {cloud_id: lookup.id, site: lookup.url}
http_redirect_hosts: [localhost]
clients_url: https://developer.atlassian.com/console/myapps/
grants_url: https://id.atlassian.com/manage-profile/apps
setup:
  - Create an OAuth 2.0 integration.
  - Under Permissions, add the Jira or Confluence API with the scopes listed here.
  - Under Authorization, enter the redirect URI as the Callback URL.
  - Under Settings, copy the client ID and secret.
