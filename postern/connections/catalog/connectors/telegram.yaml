id: telegram
name: Telegram
category: Communication
summary: Send messages as a bot, and see who has written to it.
checked_against: The method and parameter names in @grammyjs/types 5.0.0, a community description. Telegram publishes none.
url: https://api.telegram.org
path_prefix: /bot{creds.token}
path_credentials: [token]
setup:
  - In Telegram, send /newbot to @BotFather, and paste the token that it gives you here.
  - A bot cannot write first. Send it a message, or add it to your group or channel.
  - The tool get_updates then shows the chat's id, which you can keep here as the default.
fields:
  token: {label: Bot token, placeholder: "123456789:AA…", extract: '(?:^|/)bot([0-9]+:[\w-]+)'}
  chat_id: {label: Default chat, secret: false, optional: true, placeholder: "-1001234567890", help: Used when the agent names no chat.}
auth: {type: none}
check:
  request: {method: GET, path: /getMe}
  account: result.username

# Every method answers to any verb, so reads are known by name alone. getUpdates is not one: it can discard
# updates, and it cuts off another program that is waiting for them.
get_can_write: true
reads:
  - GET|POST /get{Me,MyCommands,MyName,MyDescription,MyShortDescription,MyDefaultAdministratorRights}
  - GET|POST /get{Chat,ChatAdministrators,ChatMember,ChatMemberCount,ChatMenuButton}
  - GET|POST /get{File,UserProfilePhotos,StickerSet,CustomEmojiStickers,ForumTopicIconStickers}
refuse:
  parameters: [method]
  # These answer with another bot's token.
  requests: ["/**/{get,replace}ManagedBotToken"]
errors:
  when: [{path: ok, is: false}]
  message: [description]
  wait: [{path: parameters.retry_after}]
  hints:
    401: An editor must enter a valid token.
    "Bad Request: chat not found": The person must write to the bot first. get_updates shows the ids of chats.

shared:
  - &chat_id {type: [string, integer], default: "{field.chat_id}", description: "From get_updates, or a channel's @name."}
  - &message [message_id, date, text, caption, {chat: {pick: [id, type, title, username]}}, {from: {pick: [id, first_name, username]}}]

operations:
  send_message:
    summary: Send a message. Returns its id.
    access: write
    args:
      chat_id: *chat_id
      text: {type: string, minLength: 1, description: "At most 4,096 characters."}
      parse_mode: {type: string, description: "HTML or MarkdownV2. Plain text unless given."}
    required: [chat_id, text]
    request: {method: POST, path: /sendMessage, json: {chat_id: "{arg.chat_id}", text: "{arg.text}", parse_mode: "{arg.parse_mode}"}}
    result: result.message_id
  get_updates:
    summary: Show what the bot received in the last day, with each chat's id. A write, as it interrupts any other reader.
    access: write
    args:
      offset: {type: integer, minimum: 0, description: Discards every update with a lower update_id.}
    request: {method: POST, path: /getUpdates, json: {offset: "{arg.offset}"}}
    result: {path: result, pick: [update_id, {message: {pick: *message}}, {channel_post: {pick: *message}}, {my_chat_member: {pick: *message}}]}
  get_chat:
    summary: Get a chat's name and type.
    access: read
    args: {chat_id: *chat_id}
    required: [chat_id]
    request: {method: GET, path: /getChat, query: {chat_id: "{arg.chat_id}"}}
    result: {path: result, pick: [id, type, title, username, first_name, description]}
