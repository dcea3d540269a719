# The format: docs/writing-connectors.md. Check this file with `postern connector check`.
id: "ID"
name: "NAME"
category: Other
summary: Read and create items.
url: https://api.example.com/v1
setup:
  - Say here where a person finds or makes the key, and which permissions it needs.
fields:
  token: {label: API key}
auth: {type: bearer}
check: {request: {method: GET, path: /me}, account: email}

# Only what is listed here is a read. Write `GET /**` only if no GET of this service changes anything.
reads: [GET /me, GET /items]

operations:
  list_items:
    summary: List items, newest first.
    access: read
    args:
      search: {type: string, description: Only items whose name holds this.}
    request: {method: GET, path: /items, query: {q: "{arg.search}"}}
  create_item:
    summary: Create one item.
    access: write
    args:
      name: {type: string}
    required: [name]
    request: {method: POST, path: /items, json: {name: "{arg.name}"}}
