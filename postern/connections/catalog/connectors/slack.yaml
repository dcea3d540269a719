id: slack
name: Slack
category: Communication
summary: Read channels and post messages.
url: https://slack.com/api
setup:
  - Create an app at https://api.slack.com/apps and add the bot scopes channels:read and chat:write.
  - Install it to your workspace, and copy the bot token.
fields:
  token: {label: Bot token, placeholder: xoxb-…}
  app_token: {label: App-level token, optional: true, placeholder: xapp-…}
auth: {type: bearer}
sign_in: {provider: slack, scopes: {read: ["channels:read", "channels:history", "users:read"], write: ["chat:write"]}}
check: {request: {method: POST, path: /auth.test}, account: [user, team]}
reads: ["GET|POST /{auth.test,conversations.list,conversations.history}"]
get_can_write: true
refuse: {parameters: [token]}
errors: {when: [{path: ok, is: false}], message: [error]}
operations:
  list_channels:
    summary: List channels.
    access: read
    request: {method: GET, path: /conversations.list}
    result: channels
  post_message:
    summary: Post a message to a channel.
    access: write
    args: {channel: {type: string}, text: {type: string}, thread_ts: {type: string}}
    required: [channel, text]
    request:
      method: POST
      path: /chat.postMessage
      json: {channel: "{arg.channel}", text: "{arg.text}", thread_ts: "{arg.thread_ts}"}
    result: ts
