credential: {token: SECRET}
reference: {openapi: specs/openai.json.gz}
check: {reply: {data: []}, account: ""}
shared:
  - &prompt {model: gpt, messages: [{role: user, content: Hi}], response_format: {type: json_object},
      tools: [{type: function, function: {name: add}}]}
operations:
  chat:
    args: {<<: *prompt, max_tokens: 50}
    sends: POST /v1/chat/completions
    body: {<<: *prompt, max_completion_tokens: 50}
    reply: {choices: [{message: {content: Hello}}]}
  embeddings:
    args: &texts {model: text-embedding-3-small, input: [a, b], dimensions: 2}
    sends: POST /v1/embeddings
    body: *texts
    reply: {data: [{embedding: [0.5, 0.25]}]}
  image_generate:
    args: {prompt: A gate, size: 1024x1024}
    sends: POST /v1/images/generations
    body: {model: gpt-image-2, prompt: A gate, size: 1024x1024}
    reply: {data: [{b64_json: aGk=}]}
  list_models: {sends: GET /v1/models, reply: {data: [{id: gpt}]}, result: [gpt]}
raw:
  reads: [GET /files, POST /vector_stores/v1/search]
  writes: [POST /responses, POST /batches]
  refused: [GET /organization/admin_api_keys, POST /realtime/client_secrets, POST /realtime/translations/client_secrets]
failures:
  - {status: 401, reply: {error: {message: Incorrect API key}}, says: Incorrect API key}
  - {status: 429, headers: {Retry-After: "7"}, retry_after: 7}
