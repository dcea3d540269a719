credential: {account_sid: AC123, token: SECRET, from_number: "+15551230000", whatsapp_from: "whatsapp:+1 (555) 123-0009"}
reference:
  sdk: pypi:twilio==9.14.1
  client: |
    from twilio.rest import Client
    client = Client("AC123", "token")
    client.api.base_url = url
check: {reply: {account_sid: AC123, balance: "5"}, account: AC123}
operations:
  send_sms:
    args: {to: "+1 555-123-0001", body: Tea & cake}
    sends: POST /2010-04-01/Accounts/AC123/Messages.json
    body: {To: "+15551230001", From: "+15551230000", Body: Tea & cake}
    sdk: client.messages.create(to="+15551230001", from_="+15551230000", body="Tea & cake")
    reply: {sid: SM1, status: queued}
  make_call:
    args: {to: "+15551230001", twiml_url: "https://example.com/say.xml", from: "+15551230002"}
    sends: POST /2010-04-01/Accounts/AC123/Calls.json
    body: {To: "+15551230001", From: "+15551230002", Url: "https://example.com/say.xml"}
    sdk: client.calls.create(to="+15551230001", from_="+15551230002", url="https://example.com/say.xml")
    reply: {sid: CA1, status: queued}
  send_whatsapp:
    args: {to: "whatsapp:+15551230001", body: Hi}
    sends: POST /2010-04-01/Accounts/AC123/Messages.json
    body: {To: "whatsapp:+15551230001", From: "whatsapp:+15551230009", Body: Hi}
    sdk: client.messages.create(to="whatsapp:+15551230001", from_="whatsapp:+15551230009", body="Hi")
    reply: {sid: SM2, status: queued}
  get_message:
    args: {sid: SM1}
    sends: GET /2010-04-01/Accounts/AC123/Messages/SM1.json
    sdk: client.messages("SM1").fetch()
    reply: {sid: SM1, status: delivered}
raw:
  reads: [GET /2010-04-01/Accounts/AC123/Calls.json, GET /2010-04-01/Accounts/AC123/Usage/Records.json]
  writes: [POST /2010-04-01/Accounts/AC123/IncomingPhoneNumbers.json, GET /2010-04-01/Accounts/AC123/SIP/CredentialLists.json]
  refused: [GET /2010-04-01/Accounts.json, GET /2010-04-01/Accounts/AC123.json, GET /2010-04-01/Accounts/AC123/.json,
    POST /2010-04-01/Accounts/AC123/Keys.json, "POST /2010-04-01/Accounts/AC123/Calls/CA1.json?_method=DELETE"]
failures:
  - {status: 400, reply: {code: 21211, message: Invalid 'To' Phone Number}, says: Invalid 'To' Phone Number}
  - {status: 429, reply: {code: 20429, message: Too Many Requests}, retry_after: 60}
