id: anthropic
name: Anthropic
category: AI
summary: Ask Claude models, with or without tools.
checked_against: Anthropic's Python SDK, anthropic 2.25.0.
url: https://api.anthropic.com
setup:
  - In the Claude Console, open Settings, API keys, and create a key.
  - Give the key a workspace of its own, with a spend limit. Each answer is billed, so asking counts as a write.
  - Paste the key here.
fields:
  token: {label: API key, placeholder: sk-ant-…}
auth: {type: bearer}
headers: {anthropic-version: "2026-10-21"}
pass_headers: [anthropic-version, anthropic-beta]
check:
  request: {method: GET, path: /v1/models, query: {limit: 1}}

reads:
  - GET /v1/{models,files,skills}/**
  - GET /v1/messages/batches/**
  - POST /v1/messages/count_tokens
refuse:
  # The Admin API manages people and keys.
  requests: ["/v1/{organizations,oauth}/**"]
errors:
  message: [error.message]
  rate_limits: [{status: 529}]
  hints: {401: An editor must enter a valid API key., 404: "For a model's id, use list_models."}

shared:
  - &prompt
    model: {type: string, minLength: 1, description: From list_models.}
    messages:
      type: array
      minItems: 1
      items:
        type: object
        properties: {role: {type: string}, content: {type: [string, array], items: {type: object}}}
        required: [role, content]
      description: The conversation so far. A role is user or assistant.
    system: {type: [string, array], items: {type: object}, description: The system prompt.}
  - &max_tokens {type: integer, minimum: 1, default: 4096, description: The longest answer to allow.}
  - &tools {type: array, items: {type: object}, description: "Each with a name, a description and an input_schema."}
  - &sent {model: "{arg.model}", messages: "{arg.messages}", system: "{arg.system}"}

operations:
  chat:
    summary: Ask a model. The answer is in `content`. Billed.
    access: write
    args: {<<: *prompt, max_tokens: *max_tokens}
    required: [model, messages]
    request: {method: POST, path: /v1/messages, json: {<<: *sent, max_tokens: "{arg.max_tokens}"}}
  with_tools:
    summary: Ask a model that may answer with tool_use blocks, which you then run. Billed.
    access: write
    args:
      <<: *prompt
      tools: *tools
      tool_choice: {type: object, description: 'Such as {"type": "auto"}.'}
      max_tokens: *max_tokens
    required: [model, messages, tools]
    request:
      method: POST
      path: /v1/messages
      json: {<<: *sent, tools: "{arg.tools}", tool_choice: "{arg.tool_choice}", max_tokens: "{arg.max_tokens}"}
  count_tokens:
    summary: Count the tokens of a prompt, at no cost.
    access: read
    args: {<<: *prompt, tools: *tools}
    required: [model, messages]
    request: {method: POST, path: /v1/messages/count_tokens, json: {<<: *sent, tools: "{arg.tools}"}}
    result: input_tokens
  list_models:
    summary: List the models that this key can use, newest first.
    access: read
    args:
      cursor: {type: string, description: "From the previous page's `next`."}
    request: {method: GET, path: /v1/models, query: {limit: 100, after_id: "{arg.cursor}"}}
    result: {path: data, pick: [id, display_name, created_at]}
    page: {argument: cursor, path: last_id, while: has_more}
