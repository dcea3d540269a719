credential: {token: Bot SECRET}
reference: {openapi: specs/discord.json.gz}
check: {reply: {username: helper}, account: helper}
operations:
  send_message:
    args: {channel_id: "11", content: Hello @everyone, reply_to: "5"}
    sends: POST /api/v10/channels/11/messages
    sent_headers: {authorization: Bot SECRET}
    body: {content: Hello @everyone, allowed_mentions: {parse: [users]}, message_reference: {message_id: "5"}}
    reply: {id: "6"}
    result: "6"
  list_guilds:
    args: {after: "1"}
    sends: GET /api/v10/users/@me/guilds?after=1
    reply: [{id: "2", name: Acme, features: []}]
    result: [{id: "2", name: Acme}]
  list_channels:
    args: {guild_id: "2"}
    sends: GET /api/v10/guilds/2/channels
    reply: [{id: "11", name: general, type: 0}]
  list_messages:
    args: {channel_id: "11", before: "9"}
    sends: GET /api/v10/channels/11/messages?limit=50&before=9
    reply: [{id: "5", content: Hi, author: {id: "3", username: editor}}]
raw:
  reads: [GET /guilds/2/members, GET /channels/11/pins]
  writes: [DELETE /channels/11, GET /guilds/2/invites, GET /guilds/2/widget.json]
  refused: [GET /channels/11/webhooks, GET /guilds/2/webhooks, GET /webhooks/8, POST /partner-sdk/token/bot]
failures:
  - {status: 403, reply: {message: Missing Access, code: 50001}, says: must be in that server}
  - {status: 429, reply: {message: You are being rate limited., retry_after: 2.4}, retry_after: 3}
