credential: {token: SECRET}
reference: {openapi: specs/asana.yaml.gz}
check: {reply: {data: {email: editor@example.com}}, account: editor@example.com}
operations:
  create_task:
    args: {project_id: "12", name: Ship it, notes: Today, assignee: me, due_on: 2027-03-01}
    sends: POST /api/1.0/tasks
    body: {data: {projects: ["12"], name: Ship it, notes: Today, assignee: me, due_on: 2027-03-01}}
    reply: {data: {gid: "9", name: Ship it, likes: []}}
    result: {gid: "9", name: Ship it}
  list_tasks:
    args: {project_id: "12", completed_since: now, cursor: a}
    sends: GET /api/1.0/projects/12/tasks?opt_fields=name,notes,completed,due_on,assignee.name,permalink_url&completed_since=now&limit=50&offset=a
    reply: {data: [{gid: "9"}], next_page: {offset: b}}
    result: [{gid: "9"}]
    next: {cursor: b}
  list_workspaces:
    sends: GET /api/1.0/workspaces
    reply: {data: [{gid: "1", name: Acme}]}
    result: [{gid: "1", name: Acme}]
  list_projects:
    args: {workspace_id: "1"}
    sends: GET /api/1.0/workspaces/1/projects?archived=false&limit=50
    reply: {data: [{gid: "12", name: Launch}], next_page: null}
    result: [{gid: "12", name: Launch}]
raw:
  reads: [GET /tasks/9/stories]
  writes: [PUT /tasks/9, GET /organization_exports/3]
  refused: [POST /batch, "GET /tasks/9?opt_method=delete"]
failures:
  - {status: 404, reply: {errors: [{message: "project: Unknown object"}]}, says: Unknown object}
  - {status: 429, headers: {Retry-After: "30"}, retry_after: 30}
