credential: {api_key: k1, token: SECRET}
reference: {source: "npm:trello.js@2.2.0/dist/**/*.js", base: /1}
check: {reply: {username: editor}, account: editor}
operations:
  create_card:
    args: {list_id: l1, name: Ship it, description: Today, due: 2027-03-01}
    sends: POST /1/cards?key=k1&token=SECRET
    body: {idList: l1, name: Ship it, desc: Today, due: 2027-03-01}
    reply: {id: c1, name: Ship it}
  list_cards:
    args: {board_id: b1}
    sends: GET /1/boards/b1/cards?key=k1&token=SECRET
    reply: [{id: c1, labels: [{name: Urgent}], badges: {}}]
    result: [{id: c1, labels: [Urgent]}]
  list_lists:
    args: {board_id: b1}
    sends: GET /1/boards/b1/lists?filter=open&key=k1&token=SECRET
    reply: [{id: l1, name: To do}]
  list_boards:
    sends: GET /1/members/me/boards?filter=open&fields=name,shortUrl&key=k1&token=SECRET
    reply: [{id: b1, name: Launch}]
raw:
  reads: [GET /cards/c1/actions, "GET /search?query=ship"]
  writes: [PUT /cards/c1, GET /boards/b1/invitationSecret]
  refused: ["GET /batch?urls=/members/me/tokens", GET /member/me/tokens, "GET /members/me?tokens=all",
    "GET /cards/c1?token=other", "GET /cards/c1?key=other"]
failures:
  - {status: 401, reply: invalid token, says: invalid token}
  - {status: 429, reply: {error: API_TOKEN_LIMIT_EXCEEDED, message: Rate limit exceeded}, retry_after: 60}
