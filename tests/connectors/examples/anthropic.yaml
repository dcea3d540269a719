credential: {token: SECRET}
reference:
  sdk: pypi:anthropic==2.25.0
  client: |
    import anthropic
    client = anthropic.Anthropic(api_key="key", base_url=url, max_retries=0)
    messages, tools = [{"role": "user", "content": "Hi"}], [{"name": "add", "input_schema": {"type": "object"}}]
check: {reply: {data: []}, account: ""}
shared:
  - &prompt {model: claude, messages: [{role: user, content: Hi}]}
  - &tools [{name: add, input_schema: {type: object}}]
operations:
  chat:
    args: {<<: *prompt, system: Be brief.}
    sends: POST /v1/messages
    body: {<<: *prompt, system: Be brief., max_tokens: 4096}
    sent_headers: {anthropic-version: "2026-10-21"}
    sdk: client.messages.create(model="claude", messages=messages, system="Be brief.", max_tokens=4096)
    reply: {content: [{type: text, text: Hello}]}
  with_tools:
    args: &asked {<<: *prompt, tools: *tools, tool_choice: {type: auto}, max_tokens: 50}
    sends: POST /v1/messages
    body: *asked
    sdk: 'client.messages.create(model="claude", messages=messages, tools=tools, tool_choice={"type": "auto"}, max_tokens=50)'
    reply: {content: [{type: tool_use, name: add}]}
  count_tokens:
    args: *prompt
    sends: POST /v1/messages/count_tokens
    body: *prompt
    sdk: client.messages.count_tokens(model="claude", messages=messages)
    reply: {input_tokens: 8}
    result: 8
  list_models:
    args: {cursor: a}
    sends: GET /v1/models?limit=100&after_id=a
    sdk: client.models.list(limit=100, after_id="a")
    reply: {data: [{id: b, type: model}], has_more: true, last_id: b}
    result: [{id: b}]
    next: {cursor: b}
raw:
  reads: [GET /v1/messages/batches]
  writes: [POST /v1/messages/batches, DELETE /v1/files/f1]
  refused: [GET /v1/organizations/api_keys]
failures:
  - {status: 400, reply: {error: {message: Prompt is too long}}, says: Prompt is too long}
  - {status: 529, reply: {error: {message: Overloaded}}, retry_after: 60}
