credential: {token: SECRET}
reference:
  sdk: npm:airtable@0.12.2
  client: |
    client = new (await import("airtable")).default({apiKey: "key", endpointUrl: url}).base("app1")("Q1/Q2 deals")
check: {reply: {id: usr1}, account: usr1}
shared:
  - &table {base_id: app1, table: Q1/Q2 deals}
operations:
  list_bases:
    sends: GET /v0/meta/bases
    unchecked: The client has no calls for bases.
    reply: {bases: [{id: app1}]}
    result: [{id: app1}]
  list_tables:
    args: {base_id: app1}
    sends: GET /v0/meta/bases/app1/tables
    unchecked: The client has no calls for tables.
    reply: {tables: [{id: tbl1, fields: [{name: Stage, options: {choices: [{name: Won}]}}], views: [{name: Grid}]}]}
    result: [{id: tbl1, fields: [{name: Stage, choices: [Won]}], views: [Grid]}]
  list_records:
    args: {<<: *table, limit: 150, view: Grid, formula: "{Stage} = 'Won'", cursor: o1}
    sends: GET /v0/app1/Q1%2FQ2 deals?maxRecords=150&view=Grid&filterByFormula={Stage} = 'Won'&offset=o1
    sdk: |
      client.select({maxRecords: 150, view: "Grid", filterByFormula: "{Stage} = 'Won'"}).firstPage()
    undescribed: [offset]  # The client adds it itself, from the page before.
    reply: {records: [{id: rec1, fields: {Stage: Won}}], offset: o2}
    result: [{id: rec1, fields: {Stage: Won}}]
    next: {cursor: o2}
  get_record: {args: {<<: *table, record_id: rec1}, sends: GET /v0/app1/Q1%2FQ2 deals/rec1, sdk: client.find("rec1"), reply: {id: rec1}}
  create_record:
    args: {<<: *table, fields: {Seats: 5}}
    sends: POST /v0/app1/Q1%2FQ2 deals
    body: {fields: {Seats: 5}}
    unchecked: The client sends the same, with a slash after the table.
    reply: {id: rec1}
    result: rec1
  update_record:
    args: {<<: *table, record_id: rec1, fields: {Seats: null}}
    sends: PATCH /v0/app1/Q1%2FQ2 deals/rec1
    body: {fields: {Seats: null}}
    sdk: 'client.update("rec1", {Seats: null})'
    reply: {id: rec1}
    result: rec1
raw:
  reads: [POST /v0/app1/Deals/listRecords]
  # A table may be named listRecords, or Deals/listRecords.
  writes: [POST /v0/app1/listRecords, POST /v0/app1/Deals%2FlistRecords, GET /v0/bases/app1/webhooks/ach1/payloads]
  refused: ["GET /v0/app1/Deals?api_key=other"]
failures:
  - {status: 404, reply: {error: NOT_FOUND}, says: NOT_FOUND}
  - {status: 422, reply: {error: {type: UNKNOWN_FIELD_NAME, message: Unknown field name}}, says: Unknown field name}
  - {status: 429, retry_after: 60}
