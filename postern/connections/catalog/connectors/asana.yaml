id: asana
name: Asana
category: Productivity
summary: Find projects, and list and create their tasks.
checked_against: Asana's OpenAPI description.
url: https://app.asana.com/api/1.0
setup:
  - Choose Connect with Asana. Or, at app.asana.com/0/my-apps, create a personal access token and paste it here.
fields:
  token: {label: Personal access token}
auth: {type: bearer}
sign_in:
  provider: asana
  scopes:
    read: ["tasks:read", "projects:read", "workspaces:read", "users:read"]
    write: ["tasks:write"]
pass_headers: [Asana-Enable, Asana-Disable]
check:
  request: {method: GET, path: /users/me}
  account: data.email

reads: [GET /**]
# A link to a copy of the whole organization.
not_reads: [/organization_exports/**]
refuse:
  requests: [/batch/**]
  parameters: [opt_method, access_token]

shared:
  - &project {type: string, minLength: 1, description: "The project's gid, from list_projects."}
  - &paging
    limit: {type: integer, minimum: 1, maximum: 100, default: 50}
    cursor: {type: string, description: "From the previous page's `next`."}
  - &page {argument: cursor, path: next_page.offset}

operations:
  create_task:
    summary: Create a task in a project.
    access: write
    args:
      project_id: *project
      name: {type: string, minLength: 1}
      notes: {type: string, description: Plain text.}
      assignee: {type: string, description: "An email address, a user's gid, or `me`."}
      due_on: {type: string, description: "A date, such as 2027-03-01."}
    required: [project_id, name]
    request:
      method: POST
      path: /tasks
      json:
        data:
          projects: ["{arg.project_id}"]
          name: "{arg.name}"
          notes: "{arg.notes}"
          assignee: "{arg.assignee}"
          due_on: "{arg.due_on}"
    result: {path: data, pick: [gid, name, permalink_url]}
  list_tasks:
    summary: List a project's tasks, in the project's order.
    access: read
    args:
      <<: *paging
      project_id: *project
      completed_since: {type: string, description: "Leaves out tasks completed before this time. `now` gives only open ones."}
    required: [project_id]
    request:
      method: GET
      path: /projects/{arg.project_id}/tasks
      query:
        opt_fields: name,notes,completed,due_on,assignee.name,permalink_url
        completed_since: "{arg.completed_since}"
        limit: "{arg.limit}"
        offset: "{arg.cursor}"
    result: data
    page: *page
  list_workspaces:
    summary: List the account's workspaces.
    access: read
    request: {method: GET, path: /workspaces}
    result: {path: data, pick: [gid, name]}
  list_projects:
    summary: List a workspace's projects that are not archived.
    access: read
    args:
      <<: *paging
      workspace_id: {type: string, description: "The workspace's gid, from list_workspaces."}
    required: [workspace_id]
    request:
      method: GET
      path: /workspaces/{arg.workspace_id}/projects
      query: {archived: false, limit: "{arg.limit}", offset: "{arg.cursor}"}
    result: {path: data, pick: [gid, name]}
    page: *page
