id: openai
name: OpenAI
category: AI
summary: Ask OpenAI's models, and make embeddings and images.
checked_against: OpenAI's OpenAPI description.
url: https://api.openai.com/v1
setup:
  - At platform.openai.com, pick a project, open API keys, and create a secret key.
  - Set a budget for the project. Each answer is billed, so asking counts as a write.
  - Paste the key here.
fields:
  token: {label: API key, placeholder: sk-…}
auth: {type: bearer}
pass_headers: [OpenAI-Beta]
check:
  request: {method: GET, path: /models}

reads:
  - GET /{models,files,batches,responses,conversations,vector_stores,fine_tuning,evals,videos}/**
  - GET /chat/completions/**
  - POST /{moderations,responses/input_tokens}
  - POST /vector_stores/*/search
refuse:
  # These manage people and keys, or answer with a new credential.
  requests:
    - /{organization,projects}/**
    - /realtime/**/{client_secrets,sessions,transcription_sessions}
    - /chatkit/sessions/**
errors:
  message: [error.message]
  hints: {401: An editor must enter a valid API key., 404: "For a model's id, use list_models."}

shared:
  - &model {type: string, minLength: 1, description: From list_models.}

operations:
  chat:
    summary: Ask a model. The answer is in `choices`. Billed.
    access: write
    args:
      model: *model
      messages:
        type: array
        minItems: 1
        items: {type: object, properties: {role: {type: string}}, required: [role]}
        description: The conversation so far, each with a role (developer, user, assistant or tool) and content.
      max_tokens: {type: integer, minimum: 1, description: "The longest answer to allow, reasoning included."}
      tools: {type: array, items: {type: object}, description: Functions that the model may ask for.}
      response_format: {type: object, description: 'Such as {"type": "json_object"}.'}
    required: [model, messages]
    request:
      method: POST
      path: /chat/completions
      json:
        model: "{arg.model}"
        messages: "{arg.messages}"
        max_completion_tokens: "{arg.max_tokens}"
        tools: "{arg.tools}"
        response_format: "{arg.response_format}"
  embeddings:
    summary: Turn text into vectors, which are in `data`. Billed.
    access: write
    args:
      model: *model
      input: {type: [string, array], items: {type: string}, description: One text or several.}
      dimensions: {type: integer, minimum: 1}
    required: [model, input]
    request:
      method: POST
      path: /embeddings
      json: {model: "{arg.model}", input: "{arg.input}", dimensions: "{arg.dimensions}"}
  image_generate:
    summary: Make an image, which is in `data` as base64. Billed.
    access: write
    args:
      prompt: {type: string, minLength: 1}
      size: {type: string, description: "Such as 1024x1024, 1536x1024 or 1024x1536."}
      model: {<<: *model, default: gpt-image-2}
    required: [prompt]
    request:
      method: POST
      path: /images/generations
      json: {model: "{arg.model}", prompt: "{arg.prompt}", size: "{arg.size}"}
  list_models:
    summary: List the ids of the models that this key can use.
    access: read
    request: {method: GET, path: /models}
    result: data.*.id
