id: hubspot
name: HubSpot
category: CRM
summary: Search and create contacts, and search and update deals.
checked_against: HubSpot's Python SDK, hubspot-sdk (an alpha release).
url: https://api.hubapi.com
setup:
  - Choose Connect with HubSpot. Or, in HubSpot under Development, make a service key or a private app, and paste its token.
  - Give it the scopes crm.objects.contacts.read and crm.objects.deals.read. To write, add the two that end in .write.
fields:
  token: {label: Access token, placeholder: pat-…}
auth: {type: bearer}
sign_in:
  provider: hubspot
  scopes:
    read: [crm.objects.contacts.read, crm.objects.deals.read]
    write: [crm.objects.contacts.write, crm.objects.deals.write]
check:
  request: {method: GET, path: /account-info/2026-03/details}
  account: portalId

reads:
  - GET /**
  - POST /crm/{objects/*,v3/objects}/*/search
  - POST /crm/{objects/*,v3/objects,properties/*,v3/properties}/*/batch/read
  - POST /crm/{associations/*,v4/associations}/*/*/batch/read
# A link that works without a token.
not_reads: [/files/**/signed-url]
refuse:
  requests: [/oauth/**, /visitor-identification/**]
  parameters: [hapikey, access_token]
errors:
  message: [message, errors.*.message]

shared:
  - &paging
    limit: {type: integer, minimum: 1, maximum: 200, default: 25}
    cursor: {type: string, default: "0", description: "From the previous page's `next`."}
  - &page {argument: cursor, path: paging.next.after}
  - &found {path: results, pick: [id, properties]}

operations:
  create_contact:
    summary: Create a contact. Returns its id.
    access: write
    args:
      email: {type: string, minLength: 3}
      first_name: {type: string}
      last_name: {type: string}
    required: [email]
    request:
      method: POST
      path: /crm/objects/2026-03/contacts
      json:
        properties: {email: "{arg.email}", firstname: "{arg.first_name}", lastname: "{arg.last_name}"}
        associations: []
    result: id
  search_contacts:
    summary: Search contacts by name, email, phone or company. A new contact takes a moment to appear.
    access: read
    args:
      <<: *paging
      query: {type: string, maxLength: 3000}
    required: [query]
    request:
      method: POST
      path: /crm/objects/2026-03/contacts/search
      json:
        query: "{arg.query}"
        properties: [email, firstname, lastname, phone, company]
        filterGroups: []
        sorts: []
        limit: "{arg.limit}"
        after: "{arg.cursor}"
    result: *found
    page: *page
  search_deals:
    summary: Search deals by name, or list them all.
    access: read
    args:
      <<: *paging
      query: {type: string, maxLength: 3000}
    request:
      method: POST
      # 0-3 is the id of the object type Deal.
      path: /crm/objects/2026-03/0-3/search
      json:
        query: "{arg.query}"
        properties: [dealname, amount, dealstage, pipeline, closedate]
        filterGroups: []
        sorts: []
        limit: "{arg.limit}"
        after: "{arg.cursor}"
    result: *found
    page: *page
  update_deal:
    summary: Change some of a deal's properties.
    access: write
    args:
      deal_id: {type: [string, integer], description: From search_deals.}
      properties: {type: object, minProperties: 1, description: 'By internal name, such as {"amount": "1500", "dealstage": "closedwon"}.'}
    required: [deal_id, properties]
    request: {method: PATCH, path: "/crm/objects/2026-03/0-3/{arg.deal_id}", json: {properties: "{arg.properties}"}}
    result: {pick: [id, properties]}
