credential:
  token: SECRET
  region: https://eu.posthog.com/project/42/insights
  project_id: https://eu.posthog.com/project/42/insights
  project_token: phc_public
check: {reply: {label: Agents}, account: Agents}
operations:
  query:
    args: {query: SELECT count() FROM events}
    sends: POST /api/projects/42/query/
    body: {query: {kind: HogQLQuery, query: SELECT count() FROM events}}
    reply: {columns: [count()], results: [[7]], error: null, clickhouse: SELECT}
    result: {columns: [count()], results: [[7]]}
  capture_event:
    args: {distinct_id: u1, event: signed up, properties: {plan: pro}}
    sends: POST /i/v0/e/
    body: {api_key: phc_public, distinct_id: u1, event: signed up, properties: {plan: pro}}
    reply: {status: Ok}
raw:
  reads: [GET /api/projects/42/insights/, "POST /api/environments/42/query/ {}"]
  writes: [POST /api/projects/42/feature_flags/, GET /api/projects/42/dashboards/1/sharing/, GET /api/projects/42/hog_functions/,
    GET /i/v0/e/?data=x]
  refused: [GET /api/projects/42/, PATCH /api/projects/42/rotate_secret_token/, "GET /api/projects/42/events?personal_api_key=x"]
failures:
  - {status: 400, reply: {type: validation_error, detail: Unknown table}, says: Unknown table}
  - {status: 429, headers: {Retry-After: "40"}, retry_after: 40}
