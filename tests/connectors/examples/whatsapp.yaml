credential: {token: SECRET, phone_number_id: "106540352242922", business_account_id: "2022", to: "+15555550100"}
reference: {openapi: specs/whatsapp.yaml.gz}
check: {reply: {verified_name: Acme, display_phone_number: "+1 555"}, account: "Acme, +1 555"}
operations:
  send_message:
    args: {text: Hi}
    sends: POST /v26.0/106540352242922/messages
    body: {messaging_product: whatsapp, recipient_type: individual, to: "+15555550100", type: text, text: {body: Hi}}
    unchecked: No text message can fit the description, which both requires and forbids `to`.
    reply: {messages: [{id: wamid.1}]}
    result: wamid.1
  send_template:
    args: {to: "+15555550101", template: shipped, language: en_US, values: [A-12]}
    sends: POST /v26.0/106540352242922/messages
    body:
      messaging_product: whatsapp
      recipient_type: individual
      to: "+15555550101"
      type: template
      template: {name: shipped, language: {code: en_US, policy: deterministic}, components: [{type: body, parameters: [{type: text, text: A-12}]}]}
    reply: {messages: [{id: wamid.2}]}
    result: wamid.2
  list_templates:
    sends: GET /v26.0/2022/message_templates
    reply: {data: [{id: "1", name: shipped}], paging: {cursors: {after: c2}, next: "https://graph.facebook.com/next?access_token=SECRET"}}
    result: [{name: shipped}]
    next: {cursor: c2}
raw:
  reads: [GET /v26.0/106540352242922, GET /v25.0/106540352242922/whatsapp_business_profile]
  writes: [POST /v26.0/106540352242922, POST /v26.0/106540352242922/deregister]
  refused:
    - GET /v26.0/me/accounts
    - POST /v26.0/999/messages
    - POST /v26.0/2022/message_templates
    - GET /v26.0/106540352242922?method=post
    - GET /v26.0/106540352242922?ids=me
    - GET /v26.0/106540352242922?fields=access_token
    - GET /v26.0/106540352242922/messages?to=1
    - 'POST /v26.0/106540352242922 {"batch": []}'
failures:
  - {status: 400, reply: {error: {message: Re-engagement message, code: 131047}}, says: use send_template}
  - {status: 400, reply: {error: {message: Rate limit hit, code: 130429}}, retry_after: 60}
