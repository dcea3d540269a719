id: discord
name: Discord
category: Communication
summary: Find a bot's servers and channels, and read and send messages.
checked_against: Discord's OpenAPI description.
url: https://discord.com/api/v10
also_at: ["https://discord.com/api/v*", "https://discord.com/api", "https://discordapp.com/api/v*"]
setup:
  - At discord.com/developers/applications, make an application. Under Bot, choose Reset Token and paste the token here.
  - To read what people write, turn on Message Content Intent on the same page.
  - Under OAuth2, make a URL with the bot scope and the permissions View Channels, Read Message History and Send
    Messages. Open it to add the bot to your server.
fields:
  token: {label: Bot token, extract: "^Bot +(\\S+)$"}
auth: {type: bearer, prefix: Bot}
headers: {User-Agent: "DiscordBot (postern, 1)"}
pass_headers: [X-Audit-Log-Reason]
check:
  request: {method: GET, path: /users/@me}
  account: username

reads: [GET /**]
# An invite lets anyone into the server, and reading the widget makes one.
not_reads: ["/{channels,guilds}/*/invites", "/guilds/*/{widget,vanity-url}"]
refuse:
  # These answer with a token: a webhook's, or a user's.
  requests: ["/{channels,guilds}/*/webhooks", /webhooks/*, /oauth2/token/**, /partner-sdk/**]
errors:
  message: [message, errors]
  wait: [{path: retry_after}, {header: x-ratelimit-reset-after}]
  hints:
    Missing Access: The bot must be in that server, and allowed to view the channel.

shared:
  - &channel {type: string, minLength: 1, description: "The channel's id, from list_channels."}

operations:
  send_message:
    summary: Send a message to a channel. It can notify users, but never a role or @everyone. Returns its id.
    access: write
    args:
      channel_id: *channel
      content: {type: string, minLength: 1, maxLength: 2000, description: In Discord's Markdown.}
      reply_to: {type: string, minLength: 1, description: The id of the message that this answers.}
    required: [channel_id, content]
    request:
      method: POST
      path: /channels/{arg.channel_id}/messages
      json:
        content: "{arg.content}"
        allowed_mentions: {parse: [users]}
        message_reference: {message_id: "{arg.reply_to}"}
    result: id
  list_guilds:
    summary: List the servers that the bot is in.
    access: read
    args:
      after: {type: string, description: "From the previous page's `next`."}
    request: {method: GET, path: /users/@me/guilds, query: {after: "{arg.after}"}}
    result: {pick: [id, name]}
    # Only a full page, of 200, can have another after it.
    page: {argument: after, path: 199.id}
  list_channels:
    summary: List a server's channels. Those of type 0 are text channels.
    access: read
    args:
      guild_id: {type: string, minLength: 1, description: From list_guilds.}
    required: [guild_id]
    request: {method: GET, path: "/guilds/{arg.guild_id}/channels"}
    result: {pick: [id, name, type, topic, parent_id]}
  list_messages:
    summary: List a channel's messages, newest first, 50 at a time.
    access: read
    args:
      channel_id: *channel
      before: {type: string, description: "From the previous page's `next`."}
    required: [channel_id]
    request: {method: GET, path: "/channels/{arg.channel_id}/messages", query: {limit: 50, before: "{arg.before}"}}
    result: {pick: [id, timestamp, {author: {pick: [id, username]}}, content, {attachments: {pick: [filename, url]}}]}
    page: {argument: before, path: 49.id}
