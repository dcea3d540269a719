credential: {token: SECRET}
reference:
  sdk: pypi:python-gitlab==8.6.0
  client: |
    import gitlab
    client = gitlab.Gitlab(url.removesuffix("/api/v4"), oauth_token="token")
    project = client.projects.get("acme/site", lazy=True)
check: {reply: {username: editor}, account: editor}
operations:
  list_issues:
    args: {project_id: acme/site, state: opened, search: login}
    sends: GET /api/v4/projects/acme%2Fsite/issues?state=opened&search=login&per_page=30
    sdk: project.issues.list(state="opened", search="login", per_page=30, get_all=False)
    headers: {X-Next-Page: "2"}
    reply: [{iid: 1, title: Login fails, author: {username: editor}, weight: 1}]
    result: [{iid: 1, title: Login fails, author: editor}]
    next: {page: 2}
  create_mr:
    args: {project_id: acme/site, source_branch: fix, target_branch: main, title: Mend login}
    sends: POST /api/v4/projects/acme%2Fsite/merge_requests
    body: {source_branch: fix, target_branch: main, title: Mend login}
    sdk: project.mergerequests.create(dict(source_branch="fix", target_branch="main", title="Mend login"))
    reply: {iid: 4, state: opened}
  list_projects:
    args: {search: site, page: 2}
    sends: GET /api/v4/projects?membership=true&simple=true&search=site&per_page=30&page=2
    sdk: client.projects.list(membership=True, simple=True, search="site", per_page=30, page=2)
    headers: {X-Next-Page: ""}
    reply: [{id: 3, path_with_namespace: acme/site}]
raw:
  reads: [GET /projects/acme%2Fsite, GET /projects/acme%2Fsite/merge_requests, GET /projects/3/repository/files/variables.tf/raw]
  writes: [PUT /projects/3/merge_requests/4/merge, GET /projects/3/export/download]
  refused: [GET /projects/acme%2Fsite/variables, GET /groups/2/variables.json, GET /projects/3/triggers,
    GET /projects/3/terraform/state/main, POST /personal_access_tokens/self/rotate, "GET /user?sudo=root",
    'POST /markdown {"sudo": "root"}', "POST /markdown?_method=delete"]
failures:
  - {status: 404, reply: {message: 404 Project Not Found}, says: Project Not Found}
  - {status: 429, headers: {Retry-After: "20"}, retry_after: 20}
