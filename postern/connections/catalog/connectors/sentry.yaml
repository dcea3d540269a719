id: sentry
name: Sentry
category: Developer tools
summary: Find issues, read their stack traces, and resolve, assign or comment on them.
checked_against: Sentry's client, @sentry/api 0.1.0. It leaves out comments, so those two operations are unchecked.
url: https://sentry.io
also_at: ["https://*.sentry.io"]
setup:
  - In Sentry, open your user settings, Personal Tokens, and create a token.
  - Give it org:read, project:read, member:read and event:read. To change issues, add event:write.
  - Paste the token here, with the address of your organization.
fields:
  token: {label: Personal token, placeholder: sntryu_…}
  organization:
    label: Organization
    secret: false
    optional: true
    placeholder: acme.sentry.io
    extract: '(?:/organizations/|^(?:https?://)?(?!(?:us|de|www)\.)(?=[\w-]+\.sentry\.io))([\w-]+)'
    pattern: '[\w-]+'
    help: Used when the agent names none.
auth: {type: bearer}
check:
  request: {method: GET, path: /api/0/organizations/}
  account: 0.name

confine: [/api/0/**]
reads:
  - GET /api/0/{issues,groups,teams}/**
  - GET /api/0/organizations
  - GET /api/0/organizations/*
  - GET /api/0/organizations/*/{issues,groups,shortids,eventids,events,events-stats,events-timeseries,tags,trace}/**
  - GET /api/0/organizations/*/{projects,teams,members,users,environments,releases,repos,replays,replay-count}/**
  - GET /api/0/organizations/*/{monitors,dashboards,discover,sessions,stats_v2,stats-summary}/**
  # Not a project's own settings, which hold its security token.
  - GET /api/0/projects
  - GET /api/0/projects/*/*/{issues,events,environments,members,teams,tags,stats,releases,replays,user-feedback}/**
# Whoever has an invitation's link can join the organization.
withheld: [invite_link]
refuse:
  # These answer with client keys, tokens or signing secrets.
  requests:
    - /api/0/{api-tokens,api-applications,sentry-apps,auth}/**
    - /api/0/projects/*/*/{keys,hooks,symbol-sources}/**
    - /api/0/projects/*/*/releases/token
    - /api/0/organizations/*/{project-keys,api-keys,org-auth-tokens,sentry-apps,forwarding}/**
    - /api/0/organizations/*/prevent/**/{token,tokens}/**
errors:
  message: [detail]
  wait: [{header: x-sentry-rate-limit-reset, unit: epoch}]
  hints: {401: An editor must enter a valid token., 403: The token may lack a scope.}

shared:
  - &organization {type: string, minLength: 1, default: "{field.organization}", description: "A slug, from list_organizations."}
  - &cursor {type: string, description: "From the previous page's `next`."}
  - &listing {organization: *organization, cursor: *cursor}
  - &paged {cursor: "{arg.cursor}"}
  - &page {argument: cursor, link: cursor}
  - &which
    organization: *organization
    issue_id: {type: [string, integer], minLength: 1, description: "An issue's id, from list_issues."}
  - &issue {id: id, shortId: shortId, title: title, culprit: culprit, level: level, status: status, priority: priority,
      project: project.slug, assignedTo: assignedTo.name, count: count, userCount: userCount, firstSeen: firstSeen,
      lastSeen: lastSeen, permalink: permalink}

operations:
  list_organizations:
    summary: List the organizations that the token can reach.
    access: read
    args: {cursor: *cursor}
    request: {method: GET, path: /api/0/organizations/, query: *paged}
    result: {pick: [slug, name]}
    page: *page
  list_projects:
    summary: List projects.
    access: read
    args: *listing
    required: [organization]
    request: {method: GET, path: "/api/0/organizations/{arg.organization}/projects/", query: *paged}
    result: {pick: [id, slug, name, platform]}
    page: *page
  list_members:
    summary: List the people whom an issue can be assigned to.
    access: read
    args: *listing
    required: [organization]
    request: {method: GET, path: "/api/0/organizations/{arg.organization}/members/", query: *paged}
    result: {pick: [name, email, {user_id: user.id}]}
    page: *page
  list_releases:
    summary: List releases, newest first.
    access: read
    args: *listing
    required: [organization]
    request: {method: GET, path: "/api/0/organizations/{arg.organization}/releases/", query: *paged}
    result: {pick: [version, dateCreated, newGroups, projects.*.slug]}
    page: *page
  list_issues:
    summary: Find issues.
    access: read
    args:
      query: {type: string, default: "is:unresolved", description: "As in Sentry's search box, or a short id such as API-1Z."}
      project_id: {type: [string, integer], default: -1, description: "From list_projects. -1 is all of them."}
      environment: {type: string}
      period: {type: string, pattern: "^[0-9]+[smhdw]$", description: Such as 24h or 14d.}
      sort: {type: string, enum: [date, new, freq, user]}
      limit: {type: integer, minimum: 1, maximum: 100, default: 25}
      <<: *listing
    required: [organization]
    request:
      method: GET
      path: /api/0/organizations/{arg.organization}/issues/
      query: {query: "{arg.query}", project: "{arg.project_id}", environment: "{arg.environment}", statsPeriod: "{arg.period}",
        sort: "{arg.sort}", limit: "{arg.limit}", shortIdLookup: 1, <<: *paged}
    result: {pick: [*issue]}
    page: *page
  get_issue:
    summary: Read one issue. For its stack trace, use get_event.
    access: read
    args: *which
    required: [organization, issue_id]
    request: &one {method: GET, path: "/api/0/organizations/{arg.organization}/issues/{arg.issue_id}/"}
    result: {pick: [*issue, metadata, firstRelease.version, lastRelease.version, numComments]}
  list_events:
    summary: List the times that an issue happened, newest first.
    access: read
    args: {<<: *which, cursor: *cursor}
    required: [organization, issue_id]
    request: {method: GET, path: "/api/0/organizations/{arg.organization}/issues/{arg.issue_id}/events/", query: *paged}
    result: {pick: [eventID, title, dateCreated, user.id]}
    page: *page
  get_event:
    summary: Read one event of an issue, with its stack trace, breadcrumbs and tags.
    access: read
    args: {<<: *which, event_id: {type: string, default: latest, description: "From list_events, or latest, oldest or recommended."}}
    required: [organization, issue_id]
    request: {method: GET, path: "/api/0/organizations/{arg.organization}/issues/{arg.issue_id}/events/{arg.event_id}/"}
    result:
      pick:
        - {eventID: eventID, title: title, message: message, dateCreated: dateCreated, release: release.version}
        - tags: {pick: [key, value]}
        - entries:
            pick:
              - {type: type, method: data.method, url: data.url, text: data.formatted}
              - values:
                  path: data.values
                  pick: [type, value, timestamp, category, message,
                    {frames: {path: stacktrace.frames, pick: [filename, function, lineNo, inApp, context]}}]
  list_comments:
    summary: List an issue's comments, newest first.
    access: read
    args: {<<: *which, cursor: *cursor}
    required: [organization, issue_id]
    request: {method: GET, path: &comments "/api/0/organizations/{arg.organization}/issues/{arg.issue_id}/comments/", query: *paged}
    result: {pick: [id, user.name, dateCreated, {text: data.text}]}
    page: *page
  update_issue:
    summary: Resolve, ignore, reopen, assign or prioritize an issue.
    access: write
    args:
      <<: *which
      status: {type: string, enum: [resolved, resolvedInNextRelease, unresolved, ignored]}
      assigned_to: {type: string, description: "An email address, user:ID or team:ID. Empty for nobody."}
      priority: {type: string, enum: [low, medium, high]}
    required: [organization, issue_id]
    request: {<<: *one, method: PUT, json: {status: "{arg.status}", assignedTo: "{arg.assigned_to}", priority: "{arg.priority}"}}
    result: {pick: [*issue]}
  add_comment:
    summary: Comment on an issue. Returns the comment's id.
    access: write
    args: {<<: *which, text: {type: string, minLength: 1, description: Markdown.}}
    required: [organization, issue_id, text]
    request: {method: POST, path: *comments, json: {text: "{arg.text}"}}
    result: id
