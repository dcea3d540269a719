name: TikTok
authorize_url: https://www.tiktok.com/v2/auth/authorize/
token_url: https://open.tiktokapis.com/v2/oauth/token/
# TikTok's PKCE is for desktop and mobile apps only.
pkce: false
client_auth: body
client_id_parameter: client_key
scopes: [user.info.basic]
scope_separator: ","
refresh_tokens: rotating
lookup: {url: "https://open.tiktokapis.com/v2/user/info/?fields=display_name"}
account: [lookup.data.user.display_name]
clients_url: https://developers.tiktok.com/apps/
setup:
  - Create an app with Login Kit for the web, and add the scopes listed here.
  - Add the redirect URI under Login Kit.
  - Copy the Client key as the client ID, and the client secret.
