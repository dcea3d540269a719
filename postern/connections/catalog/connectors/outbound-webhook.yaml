id: outbound-webhook
name: Outbound webhook
category: Developer tools
summary: Post JSON to a public URL that the agent names.
setup:
  - No key is needed. The agent gives the URL with each call, and it must be a public address.
  - To keep it to certain receivers, add a rule about `resource.host`, or give the connection a `url`.
auth: {type: none}
operations:
  post:
    summary: Post a JSON payload to a public URL, and return the answer.
    access: write
    args:
      url: {type: string, maxLength: 8192, description: The whole http or https URL.}
      payload: {description: "The body: any JSON value, usually an object."}
    required: [url, payload]
    request: {method: POST, url: "{arg.url}", json: "{arg.payload}"}
