credential: {token: "https://api.telegram.org/bot123:SECRET/getMe", chat_id: "-100"}
reference: {methods: "npm:@grammyjs/types@5.0.0/methods.d.ts"}
check: {reply: {ok: true, result: {username: acme_bot}}, account: acme_bot}
operations:
  send_message:
    - args: &message {chat_id: 42, text: <b>Hi</b>, parse_mode: HTML}
      sends: POST /bot123:SECRET/sendMessage
      body: *message
      reply: {ok: true, result: {message_id: 7}}
      result: 7
    - {args: {text: Hi}, sends: "POST /bot123:SECRET/sendMessage", body: {chat_id: "-100", text: Hi}, reply: {ok: true, result: {message_id: 8}}, result: 8}
  get_updates:
    args: {offset: 5}
    sends: POST /bot123:SECRET/getUpdates
    body: {offset: 5}
    reply: {ok: true, result: [{update_id: 5, message: {text: Hi, entities: [], chat: {id: 42}}}]}
    result: [{update_id: 5, message: {text: Hi, chat: {id: 42}}}]
  get_chat: {sends: "GET /bot123:SECRET/getChat?chat_id=-100", reply: {ok: true, result: {id: -100, invite_link: x}}, result: {id: -100}}
raw:
  reads: [GET /getMe, POST /getChatMember, GET /botanything/getMe]
  writes: [POST /SENDMESSAGE, POST /test/sendMessage, POST /getWebhookInfo, POST /setWebhook]
  refused:
    - GET /sendMessage?chat_id=1&text=x
    - GET /getUpdates?offset=-1
    - GET /logOut
    - GET /getMe?method=sendMessage
    - 'POST / {"method": "sendMessage"}'
    - POST /getManagedBotToken
    - POST /test/REPLACEmanagedbottoken
failures:
  - {status: 400, reply: {ok: false, description: "Bad Request: chat not found"}, says: must write to the bot first}
  - {status: 429, reply: {ok: false, description: Too Many Requests, parameters: {retry_after: 7}}, retry_after: 7}
