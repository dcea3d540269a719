id: mailchimp
name: Mailchimp
category: Marketing
summary: List audiences and campaigns, add subscribers, and send campaigns.
checked_against: Mailchimp's Python SDK, mailchimp-marketing (last released in 2022).
url: https://{field.data_center}.api.mailchimp.com/3.0
setup:
  - In Mailchimp, open Profile, Extras, API keys, and create a key. Paste all of it, with its ending such as -us21.
fields:
  token: {label: API key, placeholder: …-us21}
  data_center:
    label: Data center
    secret: false
    placeholder: us21
    help: Taken from the end of the key unless given.
    taken_from: token
    extract: "-([a-z]+[0-9]+)$"
auth: {type: bearer}
check:
  request: {method: GET, path: /, query: {fields: account_name}}
  account: account_name

reads: [GET /**]
# A link to a copy of the whole account.
not_reads: [/account-exports/**]
refuse:
  requests: [/batches/**, POST /authorized-apps]
  parameters: [apikey]
errors:
  message: [title, detail, errors.*.message]

shared:
  - &paging
    limit: {type: integer, minimum: 1, maximum: 1000, default: 50}
    offset: {type: integer, minimum: 0, default: 0}
  - &page {argument: offset, add: count, total: total_items}

operations:
  add_subscriber:
    summary: Add a new address to an audience.
    access: write
    args:
      audience_id: {type: string, description: From list_audiences.}
      email: {type: string, minLength: 3}
      status: {type: string, enum: [subscribed, pending], default: subscribed, description: "With pending, Mailchimp asks the person to confirm."}
    required: [audience_id, email]
    request: {method: POST, path: "/lists/{arg.audience_id}/members", json: {email_address: "{arg.email}", status: "{arg.status}"}}
    result: {pick: [id, email_address, status]}
  send_campaign:
    summary: Send a campaign to all its recipients now. It cannot be undone. Mailchimp answers with nothing when it has begun.
    access: write
    args:
      campaign_id: {type: string, description: From list_campaigns.}
    required: [campaign_id]
    request: {method: POST, path: "/campaigns/{arg.campaign_id}/actions/send"}
  list_audiences:
    summary: List audiences.
    access: read
    args: *paging
    request: {method: GET, path: /lists, query: {count: "{arg.limit}", offset: "{arg.offset}"}}
    result: {path: lists, pick: [id, name, {members: stats.member_count}]}
    page: *page
  list_campaigns:
    summary: List campaigns, newest first.
    access: read
    args:
      <<: *paging
      status: {type: string, enum: [save, paused, schedule, sending, sent], description: A draft's is save.}
    request:
      method: GET
      path: /campaigns
      query: {status: "{arg.status}", sort_field: create_time, sort_dir: DESC, count: "{arg.limit}", offset: "{arg.offset}"}
    result:
      path: campaigns
      pick: [id, status, send_time, {title: settings.title}, {subject: settings.subject_line},
        {recipients: {pick: [list_id, list_name, recipient_count]}}]
    page: *page
