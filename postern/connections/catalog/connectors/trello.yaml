id: trello
name: Trello
category: Productivity
summary: Find boards and lists, and list and create cards.
checked_against: The source of the community's JavaScript client, trello.js, for paths and parameter names.
url: https://api.trello.com/1
also_at: [https://trello.com/1]
setup:
  - At trello.com/power-ups/admin, make a Power-Up. On its API key page, generate a key and paste it here.
  - Follow the Token link beside the key, allow access, and paste the token. It is not the Secret on that page.
  - For a token that can only read, change that link's scope to read before you allow it.
fields:
  api_key: {label: API key, secret: false, help: It names the Power-Up and opens nothing by itself.}
  token: {label: Token}
auth: {type: query, param: token}
query: {key: "{field.api_key}"}
check:
  request: {method: GET, path: /members/me, query: {fields: username}}
  account: username

reads: ["GET /{actions,boards,cards,checklists,customFields,labels,lists,members,notifications,organizations,search}/**"]
# A link that lets anyone join.
not_reads: [/**/invitationSecret/**]
refuse:
  # Trello takes each name in the singular too.
  requests: [/batch/**, "/**/{token,tokens}/**", /authorize/**]
  parameters: [tokens, oauth_token]

operations:
  create_card:
    summary: Add a card to a list.
    access: write
    args:
      list_id: {type: string, minLength: 1, description: From list_lists.}
      name: {type: string, minLength: 1}
      description: {type: string, maxLength: 16384, description: In Markdown.}
      due: {type: string, description: "Such as 2027-03-01T09:00:00Z."}
    required: [list_id, name]
    request:
      method: POST
      path: /cards
      json: {idList: "{arg.list_id}", name: "{arg.name}", desc: "{arg.description}", due: "{arg.due}"}
    result: {pick: [id, name, shortUrl]}
  list_cards:
    summary: List a board's open cards.
    access: read
    args: &board
      board_id: {type: string, description: "From list_boards, or the code after /b/ in the board's address."}
    required: [board_id]
    request: {method: GET, path: "/boards/{arg.board_id}/cards"}
    result: {pick: [id, name, desc, idList, due, dueComplete, labels.*.name, shortUrl]}
  list_lists:
    summary: List a board's open lists.
    access: read
    args: *board
    required: [board_id]
    request: {method: GET, path: "/boards/{arg.board_id}/lists", query: {filter: open}}
    result: {pick: [id, name]}
  list_boards:
    summary: List the account's open boards.
    access: read
    request: {method: GET, path: /members/me/boards, query: {filter: open, fields: "name,shortUrl"}}
