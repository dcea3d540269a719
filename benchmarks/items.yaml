id: items
name: Items
category: Benchmarks
summary: The service that the benchmarks call.
url: https://items.example.com
fields:
  token: {label: Token}
auth: {type: bearer}
reads: ["GET /**"]
operations:
  get_item:
    summary: Read one item.
    access: read
    args:
      id: {type: integer}
    required: [id]
    request: {method: GET, path: "/items/{arg.id}"}
  create_item:
    summary: Create an item.
    access: write
    args:
      title: {type: string}
    required: [title]
    request: {method: POST, path: /items, json: {title: "{arg.title}"}}
