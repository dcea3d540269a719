id: github-mcp
name: GitHub (MCP server)
category: Developer tools
summary: GitHub's own tools for repositories, issues and pull requests.
kind: mcp
checked_against: The tool list in the source of github/github-mcp-server, August 2026, read once. No test compares them.
url: https://api.githubcopilot.com/mcp/
setup:
  - In GitHub, open Settings, Developer settings, Personal access tokens, and generate a fine-grained token.
  - Choose the repositories, and grant only the permissions that the agent needs.
  - Paste the token here, or use Connect with GitHub.
fields:
  token: {label: Personal access token, placeholder: github_pat_…}
auth: {type: bearer}
sign_in:
  provider: github
  # GitHub has no scope that only reads private repositories.
  scopes: {read: [repo, "read:org"]}
read_headers: {X-MCP-Readonly: "true"}
# The secret scanning tools are left out, because their results can hold secrets.
read_tools: [
  get_me, get_team_members, get_teams,
  get_commit, get_file_blame, get_file_contents, get_latest_release, get_release_by_tag, get_repository_tree,
  get_tag, list_branches, list_commits, list_releases, list_repository_collaborators, list_tags,
  search_code, search_commits, search_orgs, search_repositories, search_users,
  find_duplicate, get_label, issue_dependency_read, issue_read, list_issue_fields, list_issue_types,
  list_issues, list_label, search_issues,
  list_pull_requests, pull_request_read, search_pull_requests,
  actions_get, actions_list, get_job_logs,
  get_code_quality_finding, get_code_scanning_alert, list_code_scanning_alerts,
  get_dependabot_alert, list_dependabot_alerts,
  get_global_security_advisory, list_global_security_advisories, list_org_repository_security_advisories,
  list_repository_security_advisories,
  get_discussion, get_discussion_comments, list_discussion_categories, list_discussions,
  get_gist, list_gists, get_notification_details, list_notifications, projects_get, projects_list,
  list_starred_repositories, get_copilot_space, list_copilot_spaces, github_support_docs_search,
]
