credential: {token: SECRET}
reference: {source: "pypi:arcade-calendly-api==0.3.1/**/*.py"}
check: {reply: {resource: {email: editor@example.com}}, account: editor@example.com}
operations:
  list_events:
    args: {from: 2027-03-01, to: 2027-03-08, status: active, cursor: a}
    steps:
      - {sends: GET /users/me, reply: {resource: {uri: "https://api.calendly.com/users/U1"}}}
      - sends: GET /scheduled_events?user=https://api.calendly.com/users/U1&min_start_time=2027-03-01T00:00:00Z&max_start_time=2027-03-08T00:00:00Z&status=active&sort=start_time:desc&count=50&page_token=a
        reply: {collection: [{name: Demo, event_guests: []}], pagination: {next_page_token: b}}
    result: [{name: Demo}]
    next: {cursor: b}
  list_invitees:
    args: {event_id: E1}
    sends: GET /scheduled_events/E1/invitees?count=50
    reply: {collection: [{email: sales@example.com, cancel_url: "https://calendly.com/cancellations/I1"}]}
    result: [{email: sales@example.com}]
  cancel_event:
    args: {event_id: "https://api.calendly.com/scheduled_events/E1", reason: Away}
    sends: POST /scheduled_events/E1/cancellation
    body: {reason: Away}
    reply: {resource: {reason: Away}}
    result: {reason: Away}
raw:
  reads: [GET /event_types]
  writes: [POST /scheduling_links, POST /webhook_subscriptions]
  refused: ["POST /scheduling_links?_method=delete"]
failures:
  - {status: 404, reply: {title: Resource Not Found, message: No such event.}, says: No such event}
  - {status: 429, headers: {X-RateLimit-Reset: "25"}, retry_after: 25}
