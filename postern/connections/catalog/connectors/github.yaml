id: github
name: GitHub
category: Developer tools
summary: Read repositories, and work on issues.
url: https://api.github.com
setup: [Create a fine-grained token at https://github.com/settings/personal-access-tokens.]
fields:
  token: {label: Personal access token}
auth: {type: bearer}
sign_in: {provider: github, scopes: {read: [repo]}}
check: {request: {method: GET, path: /user}, account: login}
reads: ["GET /**"]
operations:
  list_issues:
    summary: List a repository's issues.
    access: read
    args: {owner: {type: string}, repo: {type: string}, state: {type: string}, limit: {type: integer}}
    required: [owner, repo]
    request: {method: GET, path: "/repos/{arg.owner}/{arg.repo}/issues", query: {state: "{arg.state}", per_page: "{arg.limit}"}}
  create_issue:
    summary: Open an issue.
    access: write
    args: {owner: {type: string}, repo: {type: string}, title: {type: string}, body: {type: string}}
    required: [owner, repo, title]
    request: {method: POST, path: "/repos/{arg.owner}/{arg.repo}/issues", json: {title: "{arg.title}", body: "{arg.body}"}}
    result: html_url
