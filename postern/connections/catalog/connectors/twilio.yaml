id: twilio
name: Twilio
category: Communication
summary: Send text and WhatsApp messages, and place calls.
checked_against: Twilio's Python SDK, twilio.
url: https://api.twilio.com
setup:
  - On the home page of Twilio's console, copy the Account SID and the Auth Token.
  - Or make an API key under API keys & tokens, and give its SID and its secret. A key can be revoked by itself.
  - Enter the Twilio number that messages and calls come from.
fields:
  account_sid: {label: Account SID, secret: false, pattern: "AC\\w+", placeholder: AC…}
  token: {label: Auth token or API key secret}
  key_sid:
    label: API key SID
    secret: false
    optional: true
    placeholder: SK…
    help: Only with an API key.
    taken_from: account_sid
    extract: (AC\w+)
  from_number: {label: Number to send from, secret: false, optional: true, placeholder: "+15551230000"}
  whatsapp_from: {label: WhatsApp number to send from, secret: false, optional: true, help: If it is another number.}
auth: {type: basic, user_field: key_sid, field: token}
check:
  request: {method: GET, path: "/2010-04-01/Accounts/{field.account_sid}/Balance.json"}
  account: account_sid

reads:
  - GET /2010-04-01/Accounts/*/{Messages,Calls,Conferences,Queues,Recordings,Transcriptions,Notifications,Usage}*/**
  - GET /2010-04-01/Accounts/*/{IncomingPhoneNumbers,AvailablePhoneNumbers,OutgoingCallerIds,Addresses,Applications,Balance}*/**
refuse:
  # An account's own record holds its auth token, and the rest make new credentials.
  requests: [/*/Accounts, /*/Accounts/*, /*/Accounts/*/.*, "/*/Accounts/*/{Keys,SigningKeys,Tokens}/**"]
errors:
  message: [message, more_info]

shared:
  - &to {type: string, minLength: 1, description: "With its country code, such as +15551230001."}
  - &from {type: string, default: "{field.from_number}", description: "One of the account's numbers. The credential's, unless given."}
  - &body {type: string, minLength: 1, maxLength: 1600}
  - &sent {pick: [sid, status, to, from]}

operations:
  send_sms:
    summary: Send a text message. It is queued, and can still fail; get_message tells.
    access: write
    args: {to: *to, body: *body, from: *from}
    required: [to, body, from]
    request:
      method: POST
      path: /2010-04-01/Accounts/{field.account_sid}/Messages.json
      form: {To: "{arg.to|phone}", From: "{arg.from}", Body: "{arg.body}"}
    policy_sees: {to: "{arg.to|phone}"}
    result: *sent
  make_call:
    summary: Place a call that follows the TwiML at a URL.
    access: write
    args:
      to: *to
      twiml_url: {type: string, pattern: "^https?://", description: Twilio fetches it when the call is answered.}
      from: *from
    required: [to, twiml_url, from]
    request:
      method: POST
      path: /2010-04-01/Accounts/{field.account_sid}/Calls.json
      form: {To: "{arg.to|phone}", From: "{arg.from}", Url: "{arg.twiml_url}"}
    policy_sees: {to: "{arg.to|phone}"}
    result: *sent
  send_whatsapp:
    summary: Send a WhatsApp message, within 24 hours of the person's last one. get_message tells whether it arrived.
    access: write
    args: {to: *to, body: *body}
    required: [to, body]
    request:
      method: POST
      path: /2010-04-01/Accounts/{field.account_sid}/Messages.json
      form:
        To: whatsapp:{arg.to|phone}
        From: {$first: ["whatsapp:{field.whatsapp_from|phone}", "whatsapp:{field.from_number|phone}"]}
        Body: "{arg.body}"
    policy_sees: {to: "{arg.to|phone}"}
    result: *sent
  get_message:
    summary: Read a message, with its delivery status.
    access: read
    args:
      sid: {type: string, pattern: "^(SM|MM)\\w+$"}
    required: [sid]
    request: {method: GET, path: "/2010-04-01/Accounts/{field.account_sid}/Messages/{arg.sid}.json"}
    result: {pick: [sid, status, to, from, body, date_sent, error_code, error_message]}
