credential: {token: SECRET}
reference: {openapi: "npm:@octokit/openapi@24.0.0/generated/api.github.com.json"}
check: {reply: {login: acme-bot}, account: acme-bot}
shared:
  - &repo {owner: acme, repo: app}
  - &seven {owner: acme, repo: app, number: 7}
  - &sha aa218f56b14c9653891f9e74264a383fa43fefbd
  - &issue {number: 7, title: Crash, node_id: x, user: {login: reporter, id: 1}, labels: [{name: bug, color: f00}]}
  - &picked {number: 7, title: Crash, user: reporter, labels: [bug]}
operations:
  list_issues:
    args: {<<: *repo, state: all, limit: 1, labels: [bug, ui], assignee: none, since: "2026-01-31T00:00:00Z", sort: updated}
    sends: GET /repos/acme/app/issues?state=all&per_page=1&labels=bug,ui&assignee=none&since=2026-01-31T00:00:00Z&sort=updated
    headers:
      Link: <https://api.github.com/repositories/1/issues?page=9>; rel="last", <https://api.github.com/repositories/1/issues?per_page=1&page=2>; rel="next"
      X-RateLimit-Remaining: "0"
    reply: [*issue]
    next: {page: 2}
  search_issues:
    args: {query: "is:issue crash", page: 2}
    sends: GET /search/issues?q=is:issue crash&page=2
    reply: {total_count: 1, items: [*issue]}
    result: [*picked]
  get_issue: {args: *seven, sends: GET /repos/acme/app/issues/7, reply: *issue, result: *picked}
  list_comments:
    args: {<<: *seven, limit: 5}
    sends: GET /repos/acme/app/issues/7/comments?per_page=5
    reply: [{id: 1, body: Same here, user: {login: reporter}, node_id: x}]
    result: [{id: 1, body: Same here, user: reporter}]
  create_issue:
    args: {<<: *repo, title: Crash, body: Steps, labels: [bug], assignees: [maintainer]}
    sends: POST /repos/acme/app/issues
    sent_headers: {Accept: application/vnd.github+json}
    body: {title: Crash, body: Steps, labels: [bug], assignees: [maintainer]}
    status: 201
    reply: {number: 8, html_url: "https://github.com/acme/app/issues/8"}
    result: https://github.com/acme/app/issues/8
  update_issue:
    args: {<<: *seven, title: T, body: B, state: closed, state_reason: completed, labels: [], assignees: []}
    sends: PATCH /repos/acme/app/issues/7
    body: {title: T, body: B, state: closed, state_reason: completed, labels: [], assignees: []}
    reply: *issue
    result: *picked
  comment:
    args: {<<: *seven, body: Fixed}
    sends: POST /repos/acme/app/issues/7/comments
    body: {body: Fixed}
    reply: {html_url: "https://github.com/acme/app/issues/7#issuecomment-1"}
    result: https://github.com/acme/app/issues/7#issuecomment-1
  list_labels: {args: *repo, sends: GET /repos/acme/app/labels, reply: [{name: bug, id: 1}], result: [{name: bug}]}
  add_labels:
    args: {<<: *seven, labels: [ui]}
    sends: POST /repos/acme/app/issues/7/labels
    body: {labels: [ui]}
    reply: [{name: bug}, {name: ui}]
    result: [bug, ui]
  list_pull_requests:
    args: {<<: *repo, state: open, base: main}
    sends: GET /repos/acme/app/pulls?state=open&base=main
    reply: [{number: 7, head: {ref: fix, repo: {}}}]
    result: [{number: 7, head: fix}]
  get_pull_request:
    args: *seven
    sends: GET /repos/acme/app/pulls/7
    reply: {number: 7, head: {ref: fix, sha: *sha}, mergeable: null}
    result: {number: 7, head: fix, head_sha: *sha, mergeable: null}
  list_pull_request_files:
    args: *seven
    sends: GET /repos/acme/app/pulls/7/files
    reply: [{filename: a.py, patch: "@@ -1 +1 @@", blob_url: x}]
    result: [{filename: a.py, patch: "@@ -1 +1 @@"}]
  list_reviews: {args: *seven, sends: GET /repos/acme/app/pulls/7/reviews, reply: [{id: 1, state: APPROVED}]}
  list_review_comments: {args: *seven, sends: GET /repos/acme/app/pulls/7/comments, reply: [{id: 1, path: a.py, line: 3}]}
  create_pull_request:
    args: {<<: *repo, title: Fix, head: fix, base: main, body: Why, draft: true}
    sends: POST /repos/acme/app/pulls
    body: {title: Fix, head: fix, base: main, body: Why, draft: true}
    reply: {number: 9, id: 1}
    result: {number: 9}
  review_pull_request:
    args: {<<: *seven, event: COMMENT, body: Close, comments: [{path: a.py, line: 3, body: Typo}]}
    sends: POST /repos/acme/app/pulls/7/reviews
    body: {event: COMMENT, body: Close, comments: [{path: a.py, line: 3, body: Typo}]}
    reply: {id: 2, state: COMMENTED}
  merge_pull_request:
    args: {<<: *seven, sha: *sha, method: squash}
    sends: PUT /repos/acme/app/pulls/7/merge
    body: {sha: *sha, merge_method: squash}
    reply: {merged: true}
  list_repositories: {sends: "GET /user/repos?sort=pushed", reply: [{full_name: acme/app, id: 1}], result: [{full_name: acme/app}]}
  get_repository: {args: *repo, sends: GET /repos/acme/app, reply: {default_branch: main, id: 1}, result: {default_branch: main}}
  list_branches:
    args: *repo
    sends: GET /repos/acme/app/branches
    reply: [{name: main, commit: {sha: *sha}}]
    result: [{name: main, sha: *sha}]
  list_commits:
    args: {<<: *repo, ref: fix, path: src/a.py}
    sends: GET /repos/acme/app/commits?sha=fix&path=src/a.py
    reply: [{sha: *sha, commit: {message: Fix}}]
    result: [{sha: *sha, message: Fix}]
  get_file:
    - args: {<<: *repo, path: docs/read me.md, ref: fix}
      sends: GET /repos/acme/app/contents/docs/read me.md?ref=fix
      reply: {type: file, encoding: base64, content: "R3LDvMOf\nZQ==\n"}
      result: {type: file, content: Grüße}
    - args: *repo
      sends: GET /repos/acme/app/contents/
      reply: [{path: docs, type: dir, url: x}]
      result: [{path: docs, type: dir}]
  search_code:
    args: {query: parse}
    sends: GET /search/code?q=parse
    sent_headers: {Accept: application/vnd.github.text-match+json}
    reply: {items: [{path: a.py, repository: {full_name: acme/app}, text_matches: [{fragment: def parse}]}]}
    result: [{path: a.py, repository: acme/app, matches: [def parse]}]
  create_branch:
    args: {<<: *repo, branch: fix/crash, sha: *sha}
    sends: POST /repos/acme/app/git/refs
    body: {ref: refs/heads/fix/crash, sha: *sha}
    reply: {ref: refs/heads/fix/crash}
    result: refs/heads/fix/crash
  write_file:
    args: {<<: *repo, path: docs/a.md, content: Grüße, message: Greet, branch: fix, sha: *sha}
    sends: PUT /repos/acme/app/contents/docs/a.md
    body: {content: R3LDvMOfZQ==, message: Greet, branch: fix, sha: *sha}
    reply: {content: {sha: b1}, commit: {sha: c1}}
    result: {sha: b1, commit: c1}
  list_workflow_runs:
    args: {<<: *repo, branch: fix, head_sha: c1}
    sends: GET /repos/acme/app/actions/runs?branch=fix&head_sha=c1
    reply: {workflow_runs: [{id: 1, conclusion: failure, url: x}]}
    result: [{id: 1, conclusion: failure}]
raw:
  reads: [GET /repositories/1/issues?page=2, 'POST /markdown {"text": "a"}', 'POST /graphql {"query": "{ viewer { login } }"}']
  writes:
    - DELETE /repos/acme/app
    - GET /repos/acme/app/secret-scanning/alerts
    - GET /repositories/1/secret-scanning/alerts/2
    - 'POST /graphql {"query": "query A { viewer { id } } mutation B { addStar { id } }", "operationName": "A"}'
    - POST /repos/acme/app%2Fissues/releases/generate-notes
  refused:
    - GET /user?access_token=other
    - POST /markdown?_method=delete
    - GET /graphql?query=mutation{a}
    - 'POST /graphql {"query": "{ node(id: 1) { ... on Repository { t: tempCloneToken } } }"}'
    - 'POST /graphql {"query": "{ a }", "query": "mutation { b }"}'
failures:
  - {status: 422, reply: {message: Validation Failed, errors: [{field: title, code: missing_field}]}, says: "title; missing_field"}
  - {status: 403, headers: {X-RateLimit-Remaining: "12"}, reply: {message: Resource not accessible}, says: not accessible}
  - {status: 403, headers: {X-RateLimit-Remaining: "0", X-RateLimit-Reset: "1"}, retry_after: 1}
  - {status: 403, headers: {Retry-After: "9"}, retry_after: 9}
