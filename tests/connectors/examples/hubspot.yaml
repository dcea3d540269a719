credential: {token: SECRET}
reference:
  sdk: pypi:hubspot-sdk==0.1.0a9
  client: |
    import hubspot_sdk
    objects = hubspot_sdk.Client(access_token="token", base_url=url).crm.objects
check: {reply: {portalId: 62515}, account: "62515"}
operations:
  create_contact:
    args: {email: sales@example.com, first_name: Sales, last_name: Desk}
    sends: POST /crm/objects/2026-03/contacts
    body: {properties: {email: sales@example.com, firstname: Sales, lastname: Desk}, associations: []}
    sdk: objects.contacts.create(properties=dict(email="sales@example.com", firstname="Sales", lastname="Desk"), associations=[])
    reply: {id: "5"}
    result: "5"
  search_contacts:
    args: {query: sales}
    sends: POST /crm/objects/2026-03/contacts/search
    body: {query: sales, properties: [email, firstname, lastname, phone, company], filterGroups: [], sorts: [], limit: 25, after: "0"}
    sdk: objects.contacts.search(query="sales", properties="email firstname lastname phone company".split(), filter_groups=[], sorts=[], limit=25, after="0")
    reply: {results: [{id: "5", properties: {email: sales@example.com}, archived: false}], paging: {next: {after: "25"}}}
    result: [{id: "5", properties: {email: sales@example.com}}]
    next: {cursor: "25"}
  search_deals:
    args: {cursor: "25"}
    sends: POST /crm/objects/2026-03/0-3/search
    body: {properties: [dealname, amount, dealstage, pipeline, closedate], filterGroups: [], sorts: [], limit: 25, after: "25"}
    sdk: objects.deals.search(properties="dealname amount dealstage pipeline closedate".split(), filter_groups=[], sorts=[], limit=25, after="25")
    reply: {results: []}
    result: []
  update_deal:
    args: {deal_id: 8, properties: {amount: "1500"}}
    sends: PATCH /crm/objects/2026-03/0-3/8
    body: {properties: {amount: "1500"}}
    sdk: objects.deals.update("8", properties=dict(amount="1500"))
    reply: {id: "8", properties: {amount: "1500"}}
raw:
  reads: [GET /crm/v3/owners, "POST /crm/v3/objects/companies/search {}", "POST /crm/objects/2026-03/contacts/batch/read {}"]
  writes: [POST /crm/objects/2026-03/contacts/batch/archive, PATCH /crm/v3/objects/contacts/search, GET /files/v3/files/1/signed-url]
  refused: [GET /oauth/v1/refresh-tokens/x, "GET /crm/v3/owners?hapikey=other"]
failures:
  - {status: 409, reply: {message: Contact already exists.}, says: already exists}
  - {status: 429, retry_after: 60}
