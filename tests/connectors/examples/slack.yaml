credential: {token: SECRET}
reference:
  sdk: installed
  client: |
    from slack_sdk import WebClient
    client = WebClient("token", base_url=url + "/")
  any_method: true
check: {reply: {ok: true, user: postern, team: Acme}, account: "postern, Acme"}
shared:
  - &user {id: U1, name: support, color: 9f69e7, profile: {email: support@example.com, image_24: x}}
  - &picked_user {id: U1, name: support, email: support@example.com}
operations:
  post_message:
    - args: {channel: C1, text: "Grüße & <b>", thread_ts: "1.10"}
      sends: POST /api/chat.postMessage
      body: {channel: C1, text: "Grüße & <b>", thread_ts: "1.10"}
      sdk: client.chat_postMessage(channel="C1", text="Grüße & <b>", thread_ts="1.10")
      reply: {ok: true, channel: C1, ts: "1712345678.000200"}
      result: "1712345678.000200"
    - args: &rich {channel: C1, text: Hi, blocks: [{type: divider}], unfurl_links: false, reply_broadcast: true}
      sends: POST /api/chat.postMessage
      body: *rich
      sdk: 'client.chat_postMessage(channel="C1", text="Hi", blocks=[{"type": "divider"}], unfurl_links=False, reply_broadcast=True)'
      reply: {ok: true, ts: "2.0"}
      result: "2.0"
  update_message:
    args: {channel: C1, ts: "1.10", text: Fixed}
    sends: POST /api/chat.update
    body: {channel: C1, ts: "1.10", text: Fixed}
    sdk: client.chat_update(channel="C1", ts="1.10", text="Fixed")
    reply: {ok: true, ts: "1.10"}
    result: "1.10"
  delete_message:
    args: {channel: C1, ts: "1.10"}
    sends: POST /api/chat.delete
    body: {channel: C1, ts: "1.10"}
    sdk: client.chat_delete(channel="C1", ts="1.10")
    reply: {ok: true, ts: "1.10"}
    result: "1.10"
  add_reaction:
    args: {channel: C1, ts: "1.10", name: "+1"}
    sends: POST /api/reactions.add
    body: {channel: C1, timestamp: "1.10", name: "+1"}
    sdk: client.reactions_add(channel="C1", timestamp="1.10", name="+1")
    reply: {ok: true}
    result: true
  open_direct_message:
    args: {users: [U1, U2]}
    sends: POST /api/conversations.open
    body: {users: "U1,U2"}
    sdk: client.conversations_open(users=["U1", "U2"])
    reply: {ok: true, channel: {id: G1}}
    result: G1
  list_channels:
    args: {types: [public_channel, im], cursor: "dGVhbQ=="}
    sends: GET /api/conversations.list?types=public_channel,im&exclude_archived=true&limit=100&cursor=dGVhbQ==
    sdk: client.conversations_list(types=["public_channel", "im"], exclude_archived=True, limit=100, cursor="dGVhbQ==")
    reply: {ok: true, channels: [{id: C1, name: help, topic: {value: Ask, creator: U1}}], response_metadata: {next_cursor: c2}}
    result: [{id: C1, name: help, topic: Ask}]
    next: {cursor: c2}
  get_channel:
    args: {channel: C1}
    sends: GET /api/conversations.info?channel=C1
    sdk: client.conversations_info(channel="C1")
    reply: {ok: true, channel: {id: C1, name: help, created: 1}}
    result: {id: C1, name: help}
  list_members:
    args: {channel: C1, limit: 2}
    sends: GET /api/conversations.members?channel=C1&limit=2
    sdk: client.conversations_members(channel="C1", limit=2)
    reply: {ok: true, members: [U1], response_metadata: {next_cursor: ""}}
    result: [U1]
  list_messages:
    args: {channel: C1, oldest: "1.0", latest: "9.0"}
    sends: GET /api/conversations.history?channel=C1&oldest=1.0&latest=9.0&limit=100
    sdk: client.conversations_history(channel="C1", oldest="1.0", latest="9.0", limit=100)
    reply: {ok: true, messages: [{type: message, ts: "2.0", user: U1, text: Hi, reactions: [{name: eyes, count: 1, users: [U2]}]}]}
    result: [{ts: "2.0", user: U1, text: Hi, reactions: [{name: eyes, count: 1}]}]
  get_thread:
    args: {channel: C1, ts: "2.0"}
    sends: GET /api/conversations.replies?channel=C1&ts=2.0&limit=100
    sdk: client.conversations_replies(channel="C1", ts="2.0", limit=100)
    reply: {ok: true, messages: [{type: message, ts: "3.0", thread_ts: "2.0", text: Yes}]}
    result: [{ts: "3.0", thread_ts: "2.0", text: Yes}]
  get_permalink:
    args: {channel: C1, ts: "2.0"}
    sends: GET /api/chat.getPermalink?channel=C1&message_ts=2.0
    sdk: client.chat_getPermalink(channel="C1", message_ts="2.0")
    reply: {ok: true, permalink: "https://acme.slack.com/archives/C1/p20"}
    result: https://acme.slack.com/archives/C1/p20
  search_messages:
    - args: {query: "refund in:#help"}
      sends: GET /api/search.messages?query=refund in:#help&count=20&page=1
      sdk: client.search_messages(query="refund in:#help", count=20, page=1)
      reply: {ok: true, messages: {matches: [{ts: "2.0", channel: {id: C1, name: help}}], paging: {pages: 2}}}
      result: [{ts: "2.0", channel: C1, channel_name: help}]
      next: {page: 2}
    - args: {query: refund, page: 2}
      sends: GET /api/search.messages?query=refund&count=20&page=2
      sdk: client.search_messages(query="refund", count=20, page=2)
      reply: {ok: true, messages: {matches: [{ts: "1.0"}], paging: {pages: 2}}}
      result: [{ts: "1.0"}]
  list_users:
    sends: GET /api/users.list?limit=100
    sdk: client.users_list(limit=100)
    reply: {ok: true, members: [*user]}
    result: [*picked_user]
  get_user:
    args: {user: U1}
    sends: GET /api/users.info?user=U1
    sdk: client.users_info(user="U1")
    reply: {ok: true, user: *user}
    result: *picked_user
  find_user:
    args: {email: support+a@example.com}
    sends: GET /api/users.lookupByEmail?email=support+a@example.com
    sdk: client.users_lookupByEmail(email="support+a@example.com")
    reply: {ok: true, user: *user}
    result: *picked_user
raw:
  reads: [GET /conversations.history?channel=C1, 'POST /conversations.list {"limit": 1}']
  writes: ['POST /chat.postMessage {"channel": "C1"}', POST /auth.revoke, POST /conversations.list/x]
  refused:
    - GET /chat.postMessage?channel=C1&text=hi
    - GET /auth.revoke
    - GET /users.list?t%6Fken=other
    - 'POST /users.list {"token": "other"}'
    - POST /apps.connections.open
    - POST /OAuth.v2.exchange
failures:
  - {reply: {ok: false, error: not_in_channel}, says: "not_in_channel. Someone must invite"}
  - {reply: {ok: false, error: missing_scope, needed: "channels:read"}, says: "channels:read"}
  - {status: 429, headers: {Retry-After: "30"}, reply: {ok: false, error: ratelimited}, retry_after: 30}
