operations:
  post:
    - args: {url: RECORDER/hooks/1?key=a, payload: {event: "{creds.token}", count: 2}}
      sends: POST /hooks/1?key=a
      body: {event: "{creds.token}", count: 2}
      reply: {received: true}
    - args: {url: RECORDER/hooks/2, payload: [1, null]}
      sends: POST /hooks/2
      body: [1, null]
      reply: ok
raw:
  writes: [GET /hooks/1]
failures:
  - {status: 410, reply: no_service, says: no_service}
  - {status: 302, headers: {Location: "https://example.com/"}, says: not followed}
