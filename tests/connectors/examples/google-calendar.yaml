credential: {token: SECRET}
reference: {discovery: pypi:google-api-python-client==2.204.1/googleapiclient/discovery_cache/documents/calendar.v3.json}
check: {reply: {summary: team@example.com}, account: team@example.com}
operations:
  list_events:
    args: {from: 2027-01-05, to: "2027-01-06T09:00:00+01:00", query: review, cursor: p1}
    sends: GET /calendar/v3/calendars/primary/events?timeMin=2027-01-05T00:00:00Z&timeMax=2027-01-06T09:00:00+01:00&q=review&singleEvents=true&orderBy=startTime&maxResults=100&pageToken=p1
    reply: {items: [{id: e1, etag: x, summary: Review, organizer: {email: team@example.com}}], nextPageToken: p2}
    result: [{id: e1, summary: Review, organizer: team@example.com}]
    next: {cursor: p2}
  get_event:
    args: {event_id: e1, calendar_id: "en.uk#holiday@example.com"}
    sends: GET /calendar/v3/calendars/en.uk#holiday@example.com/events/e1
    reply: {id: e1}
  list_calendars:
    sends: GET /calendar/v3/users/me/calendarList
    reply: {items: [{id: c1, timeZone: Europe/Berlin, colorId: "1"}]}
    result: [{id: c1, timeZone: Europe/Berlin}]
  find_busy_times:
    args: {from: 2027-01-05, to: 2027-01-06}
    sends: POST /calendar/v3/freeBusy
    body: {timeMin: "2027-01-05T00:00:00Z", timeMax: "2027-01-06T00:00:00Z", items: [{id: primary}]}
    reply: {calendars: {primary: {busy: []}}}
    result: {primary: {busy: []}}
  create_event:
    - args: {summary: Review, start: "2027-01-05T09:00", end: "2027-01-05T10:00", time_zone: Europe/Berlin,
        attendees: [sales@example.com], recurrence: ["RRULE:FREQ=WEEKLY"], notify: all}
      sends: POST /calendar/v3/calendars/primary/events?sendUpdates=all
      body:
        summary: Review
        start: {dateTime: "2027-01-05T09:00:00", timeZone: Europe/Berlin}
        end: {dateTime: "2027-01-05T10:00:00", timeZone: Europe/Berlin}
        attendees: [{email: sales@example.com}]
        recurrence: ["RRULE:FREQ=WEEKLY"]
      reply: {id: e1}
    - args: {summary: Closed, start: 2027-01-05, end: 2027-01-06}
      sends: POST /calendar/v3/calendars/primary/events
      body: {summary: Closed, start: {date: 2027-01-05}, end: {date: 2027-01-06}}
      reply: {id: e2}
  update_event:
    args: {event_id: e1, location: Room 2, description: Moved, end: "2027-01-05T11:00:00Z"}
    sends: PATCH /calendar/v3/calendars/primary/events/e1
    body: {location: Room 2, description: Moved, end: {dateTime: "2027-01-05T11:00:00Z"}}
    reply: {id: e1}
  delete_event: {args: {event_id: e1}, sends: DELETE /calendar/v3/calendars/primary/events/e1, status: 204, reply: "", result: null}
raw:
  reads: [GET /colors, POST /freeBusy]
  writes: [POST /calendars/primary/events/watch, "POST /calendars/primary/events/quickAdd?text=x", POST /calendars/primary/clear]
  refused: [POST /batch/calendar/v3, "GET /calendars/primary?$httpMethod=DELETE", "GET /colors?key=other"]
failures:
  - {status: 403, reply: {error: {message: Too few scopes, errors: [{reason: insufficientPermissions}]}}, says: lacks a scope}
  - {status: 403, reply: {error: {message: Slow down, errors: [{reason: userRateLimitExceeded}]}}, retry_after: 60}
  - {status: 429, headers: {Retry-After: "7"}, retry_after: 7}
