id: web
name: Web browsing
category: Web
summary: Read pages on the public web.
kind: web
setup:
  - No account or key is needed.
  - The agent reaches public addresses only. To keep it to certain sites, add a rule about `resource.host`.
auth: {type: none}
reads: ["GET /**"]
operations:
  fetch:
    summary: Read a public web page as text, with its links. JSON and plain text come as they are.
    access: read
    args:
      url: {type: string, maxLength: 8192, description: The whole http or https URL.}
      page: {type: integer, minimum: 1, default: 1, description: Which part of a long page to return.}
    required: [url]
    request:
      method: GET
      url: "{arg.url}"
      headers: {accept: "text/html, application/json, text/*;q=0.9, */*;q=0.5"}
