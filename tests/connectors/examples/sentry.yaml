credential: {token: SECRET, organization: "https://acme.sentry.io/issues/?project=1"}
reference:
  sdk: npm:@sentry/api@0.1.0
  client: |
    const api = await import("@sentry/api");
    const path = {organization_id_or_slug: "acme", issue_id: "1", event_id: "latest"};
    client = (name, options) => api[name]({baseUrl: url, path, ...options})
check: {reply: [{name: Acme}], account: Acme}
operations:
  list_organizations:
    sends: GET /api/0/organizations/
    sdk: client("listYourOrganizations")
    headers: {Link: '<RECORDER/api/0/organizations/?cursor=0:100:0>; rel="next"; results="false"'}
    reply: [{id: "9", slug: acme}]
    result: [{slug: acme}]
  list_projects: {sends: GET /api/0/organizations/acme/projects/, sdk: client("listAnOrganization_sProjects"), reply: [{id: "2", slug: api}]}
  list_members:
    sends: GET /api/0/organizations/acme/members/
    sdk: client("listAnOrganization_sMembers")
    reply: [{email: support@example.com, user: {id: "3"}}]
    result: [{email: support@example.com, user_id: "3"}]
  list_releases:
    sends: GET /api/0/organizations/acme/releases/
    sdk: client("listAnOrganization_sReleases")
    reply: [{version: "1.2", projects: [{slug: api}]}]
    result: [{version: "1.2", projects: [api]}]
  list_issues:
    args: {environment: live, period: 24h, sort: freq}
    sends: GET /api/0/organizations/acme/issues/?query=is:unresolved&project=-1&environment=live&statsPeriod=24h&sort=freq&limit=25&shortIdLookup=1
    sdk: |
      client("listAnOrganization_sIssues", {query: {query: "is:unresolved", project: [-1], environment: ["live"], statsPeriod: "24h",
        sort: "freq", limit: 25, shortIdLookup: "1"}})
    headers: {Link: '<RECORDER/?cursor=0:0:1>; rel="previous"; results="false", <RECORDER/?cursor=0:25:0>; rel="next"; results="true"'}
    reply: [{id: "1", project: {slug: api}, stats: {}}]
    result: [{id: "1", project: api}]
    next: {cursor: "0:25:0"}
  get_issue: {args: {issue_id: 1}, sends: GET /api/0/organizations/acme/issues/1/, sdk: client("retrieveAnIssue"), reply: {id: "1"}}
  list_events: {args: {issue_id: 1}, sends: GET /api/0/organizations/acme/issues/1/events/, sdk: client("listAnIssue_sEvents"), reply: [{eventID: e1}]}
  get_event:
    args: {issue_id: 1}
    sends: GET /api/0/organizations/acme/issues/1/events/latest/
    sdk: client("retrieveAnIssueEvent")
    reply:
      entries:
        - {type: exception, data: {values: [{type: KeyError, stacktrace: {frames: [{filename: app.py, lineNo: 4, vars: {password: x}}]}}]}}
        - {type: request, data: {method: GET, cookies: [[session, x]]}}
    result: {entries: [{type: exception, values: [{type: KeyError, frames: [{filename: app.py, lineNo: 4}]}]}, {type: request, method: GET}]}
  list_comments:
    args: {organization: other, issue_id: 1}
    sends: GET /api/0/organizations/other/issues/1/comments/
    unchecked: The client has no calls for comments.
    reply: [{id: "7", data: {text: Hi}}]
    result: [{id: "7", text: Hi}]
  update_issue:
    args: {issue_id: 1, status: resolved, assigned_to: "user:3", priority: low}
    sends: PUT /api/0/organizations/acme/issues/1/
    body: {status: resolved, assignedTo: "user:3", priority: low}
    sdk: 'client("updateAnIssue", {body: {status: "resolved", assignedTo: "user:3", priority: "low"}})'
    reply: {id: "1", status: resolved}
  add_comment:
    args: {issue_id: 1, text: Hi}
    sends: POST /api/0/organizations/acme/issues/1/comments/
    body: {text: Hi}
    unchecked: The client has no calls for comments.
    reply: {id: "7"}
    result: "7"
raw:
  reads: [GET /api/0/organizations/acme/events/, GET /api/0/projects/acme/api/issues/, GET /api/0/issues/1/]
  writes: [PUT /api/0/organizations/acme/issues/, DELETE /api/0/organizations/acme/issues/, GET /api/0/projects/acme/api/]
  refused:
    - GET /api/0/projects/acme/api/keys/
    - GET /api/0/projects/acme/api/hooks/
    - GET /api/0/projects/acme/api/releases/token/
    - GET /api/0/organizations/acme/project-keys/
    - GET /api/0/organizations/acme/prevent/owner/acme/repositories/tokens/
    - GET /api/0/api-tokens/
    - GET /auth/logout/
failures:
  - {status: 403, reply: {detail: You do not have permission}, says: You do not have permission}
  - {status: 429, headers: {Retry-After: "7"}, retry_after: 7}
