credential: {token: SECRET}
reference: {openapi: specs/resend.json.gz}
check: {reply: {data: [{name: example.com}]}, account: example.com}
operations:
  send:
    args: &mail {from: Support <support@example.com>, to: billing@example.com, subject: Paid, text: Thanks, html: <p>Thanks</p>,
      cc: [sales@example.com], bcc: [archive@example.com], reply_to: help@example.com}
    sends: POST /emails
    body: *mail
    reply: {id: e1}
    result: e1
  list_emails:
    args: {cursor: e0}
    sends: GET /emails?limit=20&after=e0
    reply: {data: [{id: e1, last_event: delivered, bcc: null}], has_more: true}
    result: [{id: e1, last_event: delivered}]
    next: {cursor: e1}
  get_email: {args: {email_id: e1}, sends: GET /emails/e1, reply: {id: e1, text: Thanks}}
  list_domains: {sends: "GET /domains?limit=20", reply: {data: [{name: example.com, region: eu}]}, result: [{name: example.com}]}
raw:
  reads: [GET /contacts]
  writes: [POST /emails/batch, POST /broadcasts/b1/send]
  refused: [POST /api-keys, GET /webhooks/w1]
failures:
  - {status: 401, reply: {name: restricted_api_key, message: Restricted}, says: can only send}
  - {status: 429, headers: {ratelimit-reset: "2"}, retry_after: 2}
