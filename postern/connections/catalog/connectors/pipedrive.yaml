id: pipedrive
name: Pipedrive
category: CRM
summary: List and create deals.
checked_against: The source of Pipedrive's Node.js SDK, pipedrive, for paths and parameter names.
url: https://api.pipedrive.com
also_at: ["https://*.pipedrive.com"]
setup:
  - In Pipedrive, open Personal preferences, API, and copy your personal API token. It can do all that you can.
fields:
  token: {label: API token}
auth: {type: header, header: X-Api-Token}
check:
  request: {method: GET, path: /v1/users/me}
  account: [data.email, data.company_name]

reads: ["GET /{v1,api/v1,api/v2}/**"]
refuse:
  # A webhook's record holds its password, and an authorization is an API token.
  requests: [GET /**/webhooks/**, /**/authorizations/**]
  parameters: [api_token, access_token]
errors:
  when: [{path: success, is: false}]
  message: [error, error_info]
  wait: [{header: x-ratelimit-reset}]

shared:
  - &deal [id, title, value, currency, status, stage_id, pipeline_id, owner_id, person_id, org_id, expected_close_date, update_time]

operations:
  list_deals:
    summary: List deals that are not archived.
    access: read
    args:
      status: {type: string, enum: [open, won, lost]}
      limit: {type: integer, minimum: 1, maximum: 500, default: 100}
      cursor: {type: string, description: "From the previous page's `next`."}
    request: {method: GET, path: /api/v2/deals, query: {status: "{arg.status}", limit: "{arg.limit}", cursor: "{arg.cursor}"}}
    result: {path: data, pick: *deal}
    page: {argument: cursor, path: additional_data.next_cursor}
  create_deal:
    summary: Create a deal in the first stage of the default pipeline.
    access: write
    args:
      title: {type: string, minLength: 1}
      value: {type: number}
      currency: {type: string, description: "A code such as EUR. The user's own, unless given."}
    required: [title]
    request: {method: POST, path: /api/v2/deals, json: {title: "{arg.title}", value: "{arg.value}", currency: "{arg.currency}"}}
    result: {path: data, pick: *deal}
