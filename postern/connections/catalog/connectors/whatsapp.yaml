id: whatsapp
name: WhatsApp
category: Communication
summary: Send messages and templates from a business number.
checked_against: Meta's OpenAPI description for v23.0; the connector uses v26.0. Its schema for text contradicts itself, so send_message is unchecked.
url: https://graph.facebook.com
path_credentials: [phone_number_id]
setup:
  - At developers.facebook.com, add WhatsApp to a business app. API Setup shows the phone number ID and the business
    account ID.
  - The token on that page soon expires. In Business settings, add a system user, assign it the app and the WhatsApp
    account, and generate a token with whatsapp_business_messaging and whatsapp_business_management.
  - Paste the token and the IDs here.
fields:
  token: {label: Access token, placeholder: EAA…}
  phone_number_id:
    label: Phone number ID
    secret: false
    placeholder: "106540352242922"
    extract: '/([0-9]+)/messages'
    pattern: '[\w-]+'
    help: The ID, not the number itself.
  business_account_id: {label: Business account ID, secret: false, optional: true, help: Only to list templates.}
  to: {label: Default recipient, secret: false, optional: true, placeholder: "+15555550100", help: Used when the agent names nobody.}
auth: {type: bearer}
check:
  request: {method: GET, path: "/v26.0/{creds.phone_number_id}", query: {fields: "verified_name,display_phone_number"}}
  account: [verified_name, display_phone_number]

# The host also serves Pages, Ads and Instagram.
confine: ["/v*.0/{creds.phone_number_id}/**", GET /v*.0/*/message_templates]
get_can_write: true
reads:
  - GET /v*.0/{creds.phone_number_id}
  - GET /v*.0/{creds.phone_number_id}/{whatsapp_business_profile,whatsapp_commerce_settings,message_qrdls,block_users}
  - GET /v*.0/*/message_templates
refuse:
  parameters: [method, batch, access_token, ids]
  # A field can lead to another object, and to its token.
  values: {fields: "token|accounts"}
errors:
  message: [error.message, error.error_data.details, error.code]
  rate_limits: [{path: error.code, is: [4, 80007, 130429, 131056]}]
  hints:
    190: An editor must enter a valid token.
    131047: Over 24 hours have passed since this person wrote, so use send_template.

shared:
  - &to {type: [string, integer], minLength: 1, default: "{field.to}", description: "With its country code: +15555550100."}

operations:
  send_message:
    summary: Send text to someone who wrote in the last 24 hours. Returns an id once it is accepted, which is not yet delivered.
    access: write
    args: {to: *to, text: {type: string, minLength: 1, maxLength: 4096}}
    required: [to, text]
    request:
      method: POST
      path: /v26.0/{creds.phone_number_id}/messages
      json: {messaging_product: whatsapp, recipient_type: individual, to: "{arg.to|text}", type: text, text: {body: "{arg.text}"}}
    result: messages.0.id
  send_template:
    summary: Send an approved template, which can start a conversation. Returns an id once it is accepted.
    access: write
    args:
      to: *to
      template: {type: string, minLength: 1, description: "A name, from list_templates."}
      language: {type: string, description: "The template's language, such as en_US."}
      values: {type: array, items: {type: string}, minItems: 1, description: "For the numbered gaps in its body, in order."}
    required: [to, template, language]
    request:
      method: POST
      path: /v26.0/{creds.phone_number_id}/messages
      json:
        messaging_product: whatsapp
        recipient_type: individual
        to: "{arg.to|text}"
        type: template
        template:
          name: "{arg.template}"
          language: {code: "{arg.language}", policy: deterministic}
          components:
            $if: "{arg.values}"
            $then: [{type: body, parameters: {$each: "{arg.values}", $as: {type: text, text: "{item}"}}}]
    result: messages.0.id
  list_templates:
    summary: List the business account's templates.
    access: read
    args:
      business_account_id: {type: string, minLength: 1, default: "{field.business_account_id}"}
      cursor: {type: string, description: "From the previous page's `next`."}
    required: [business_account_id]
    request: {method: GET, path: "/v26.0/{arg.business_account_id}/message_templates", query: {after: "{arg.cursor}"}}
    result: {path: data, pick: [name, language, status, category, {components: {pick: [type, text]}}]}
    page: {argument: cursor, path: paging.cursors.after, while: paging.next}
