id: calendly
name: Calendly
category: Calendar
summary: List scheduled events and their invitees, and cancel events.
checked_against: The source of a third party's generated client, arcade-calendly-api, for paths and parameter names.
url: https://api.calendly.com
setup:
  - In Calendly, open Integrations & apps, API and webhooks, and generate a personal access token.
  - Let it read users and scheduled events. To cancel events, let it write scheduled events too.
fields:
  token: {label: Personal access token}
auth: {type: bearer}
check:
  request: {method: GET, path: /users/me}
  account: resource.email

reads: [GET /**]
refuse:
  parameters: [access_token]
errors:
  message: [title, message, details.*.message]
  wait: [{header: x-ratelimit-reset}]

shared:
  - &event {type: string, minLength: 1, description: "The event's uri, from list_events, or the id at its end."}
  - &paging
    limit: {type: integer, minimum: 1, maximum: 100, default: 50}
    cursor: {type: string, description: "From the previous page's `next`."}
  - &page {argument: cursor, path: pagination.next_page_token}

operations:
  list_events:
    summary: List the account's scheduled events, latest first.
    access: read
    args:
      <<: *paging
      from: {type: string, description: "Only events that start at this time or later, such as 2027-03-01T00:00:00Z."}
      to: {type: string, description: Only events that start by this time.}
      status: {type: string, enum: [active, canceled]}
    steps:
      - {name: me, lookup: true, request: {method: GET, path: /users/me}}
      - request:
          method: GET
          path: /scheduled_events
          query:
            user: "{step.me.resource.uri}"
            min_start_time: "{arg.from|rfc3339}"
            max_start_time: "{arg.to|rfc3339}"
            status: "{arg.status}"
            sort: start_time:desc
            count: "{arg.limit}"
            page_token: "{arg.cursor}"
    result: {path: collection, pick: [uri, name, status, start_time, end_time, location, invitees_counter.active]}
    page: *page
  list_invitees:
    summary: List who booked an event, with their answers.
    access: read
    args:
      <<: *paging
      event_id: *event
    required: [event_id]
    request:
      method: GET
      path: /scheduled_events/{arg.event_id|last_segment}/invitees
      query: {count: "{arg.limit}", page_token: "{arg.cursor}"}
    # Not the links that cancel or move the booking, which work without a token.
    result: {path: collection, pick: [name, email, status, timezone, questions_and_answers]}
    page: *page
  cancel_event:
    summary: Cancel an event. Its invitees are told.
    access: write
    args:
      event_id: *event
      reason: {type: string, maxLength: 10000, description: Shown to the invitees.}
    required: [event_id]
    request: {method: POST, path: "/scheduled_events/{arg.event_id|last_segment}/cancellation", json: {reason: "{arg.reason}"}}
    policy_sees: {event_id: "{arg.event_id|last_segment}"}
    result: resource
