credential: {token: SECRET}
reference: {source: "pypi:arcade-clickup-api==0.2.1/**/*.py"}
check: {reply: {user: {email: editor@example.com}}, account: editor@example.com}
operations:
  create_task:
    args: {list_id: 9, name: Ship it, description: Today}
    sends: POST /api/v2/list/9/task
    sent_headers: {authorization: SECRET}
    body: {name: Ship it, description: Today}
    reply: {id: t1, name: Ship it}
  list_tasks:
    - args: {list_id: "9", include_closed: true}
      sends: GET /api/v2/list/9/task?include_closed=true&page=0
      reply: {tasks: [{id: t1, status: {status: open, color: grey}}], last_page: false}
      result: [{id: t1, status: open}]
      next: {page: 1}
    - args: {list_id: "9", page: 1}
      sends: GET /api/v2/list/9/task?page=1
      reply: {tasks: [{id: t2}], last_page: true}
      result: [{id: t2}]
  list_workspaces:
    sends: GET /api/v2/team
    reply: {teams: [{id: "1", name: Acme, members: []}]}
    result: [{id: "1", name: Acme}]
  list_spaces:
    args: {workspace_id: "1"}
    sends: GET /api/v2/team/1/space
    reply: {spaces: [{id: "2", name: Work}]}
    result: [{id: "2", name: Work}]
  list_folders:
    args: {space_id: "2"}
    sends: GET /api/v2/space/2/folder
    reply: {folders: [{id: "3", lists: [{id: "9", name: Launch, task_count: 2}]}]}
    result: [{id: "3", lists: [{id: "9", name: Launch}]}]
  list_lists:
    args: {space_id: "2"}
    sends: GET /api/v2/space/2/list
    reply: {lists: []}
    result: []
raw:
  reads: [GET /task/t1/comment]
  writes: [PUT /task/t1, DELETE /list/9]
  refused: [GET /team/1/webhook, POST /oauth/token]
failures:
  - {status: 401, reply: {err: Team not authorized, ECODE: OAUTH_027}, says: Team not authorized}
  - {status: 429, headers: {X-RateLimit-Reset: "1"}, retry_after: 1}
