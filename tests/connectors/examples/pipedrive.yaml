credential: {token: SECRET}
reference: {source: "npm:pipedrive@33.7.0/dist/versions/v2/**/*deal*", base: /api/v2}
check: {reply: {data: {email: editor@example.com, company_name: Acme}}, account: "editor@example.com, Acme"}
operations:
  list_deals:
    - args: {status: open, cursor: a}
      sends: GET /api/v2/deals?status=open&limit=100&cursor=a
      sent_headers: {x-api-token: SECRET}
      reply: {success: true, data: [{id: 1, title: Renewal, label_ids: []}], additional_data: {next_cursor: b}}
      result: [{id: 1, title: Renewal}]
      next: {cursor: b}
    - {sends: "GET /api/v2/deals?limit=100", reply: {success: true, data: null}, result: []}
  create_deal:
    args: {title: Renewal, value: 99.5, currency: EUR}
    sends: POST /api/v2/deals
    body: {title: Renewal, value: 99.5, currency: EUR}
    reply: {success: true, data: {id: 2}}
    result: {id: 2}
raw:
  reads: [GET /api/v2/persons, GET /v1/notes]
  writes: [DELETE /api/v2/deals/1, POST /v1/webhooks]
  refused: [GET /v1/webhooks, "GET /v1/notes?api_token=other", "POST /v1/notes/1?_method=delete"]
failures:
  - {status: 401, reply: {success: false, error: unauthorized access}, says: unauthorized access}
  - {status: 429, headers: {x-ratelimit-reset: "2"}, retry_after: 2}
