id: clickup
name: ClickUp
category: Productivity
summary: Find lists, and list and create their tasks.
checked_against: The source of a third party's generated client, arcade-clickup-api, for paths and parameter names.
url: https://api.clickup.com/api/v2
setup:
  - In ClickUp, open Settings, Apps, and generate an API token. It can do all that you can.
fields:
  token: {label: API token, placeholder: pk_…}
auth: {type: bearer, prefix: "-"}
check:
  request: {method: GET, path: /user}
  account: user.email

reads: [GET /**]
refuse:
  # A webhook's record holds its signing secret.
  requests: [/team/*/webhook, PUT /webhook/*, /oauth/**]
errors:
  message: [err, ECODE]
  wait: [{header: x-ratelimit-reset, unit: epoch}]

shared:
  - &list {type: [string, integer], description: From list_folders or list_lists.}
  - &space
    space_id: {type: [string, integer], description: From list_spaces.}

operations:
  create_task:
    summary: Create a task in a list.
    access: write
    args:
      list_id: *list
      name: {type: string, minLength: 1}
      description: {type: string}
    required: [list_id, name]
    request: {method: POST, path: "/list/{arg.list_id}/task", json: {name: "{arg.name}", description: "{arg.description}"}}
    result: {pick: [id, name, url]}
  list_tasks:
    summary: List a list's open tasks, 100 at a time.
    access: read
    args:
      list_id: *list
      include_closed: {type: boolean}
      page: {type: integer, minimum: 0, default: 0}
    required: [list_id]
    request: {method: GET, path: "/list/{arg.list_id}/task", query: {include_closed: "{arg.include_closed}", page: "{arg.page}"}}
    result: {path: tasks, pick: [id, name, text_content, status.status, assignees.*.username, due_date, url]}
    page: {argument: page, add: 1, until: last_page}
  list_workspaces:
    summary: List the account's workspaces.
    access: read
    request: {method: GET, path: /team}
    result: {path: teams, pick: [id, name]}
  list_spaces:
    summary: List a workspace's spaces.
    access: read
    args:
      workspace_id: {type: [string, integer], description: From list_workspaces.}
    required: [workspace_id]
    request: {method: GET, path: "/team/{arg.workspace_id}/space"}
    result: {path: spaces, pick: [id, name]}
  list_folders:
    summary: List a space's folders, each with its lists.
    access: read
    args: *space
    required: [space_id]
    request: {method: GET, path: "/space/{arg.space_id}/folder"}
    result: {path: folders, pick: [id, name, {lists: {pick: [id, name]}}]}
  list_lists:
    summary: List a space's lists that are in no folder.
    access: read
    args: *space
    required: [space_id]
    request: {method: GET, path: "/space/{arg.space_id}/list"}
    result: {path: lists, pick: [id, name]}
