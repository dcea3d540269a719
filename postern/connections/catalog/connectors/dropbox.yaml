id: dropbox
name: Dropbox
category: Files
summary: List and search files, and create folders.
checked_against: Dropbox's Python SDK, dropbox.
url: https://api.dropboxapi.com/2
also_at: [https://api.dropbox.com/2]
setup:
  - Choose Connect with Dropbox. An access token made in the App Console lasts only four hours.
fields:
  token: {label: Access token}
auth: {type: bearer}
sign_in: {provider: dropbox, scopes: {read: [files.metadata.read], write: [files.content.write]}}
check:
  request: {method: POST, path: /users/get_current_account}
  account: email

# Every call is a POST, so reads are known by name alone. get_temporary_link is left out: it makes a public link.
get_can_write: true
reads:
  - POST /files/{list_folder,list_folder/continue,list_folder/get_latest_cursor,list_revisions}
  - POST /files/{get_metadata,search_v2,search/continue_v2,tags/get}
  - POST /sharing/{list_folders,list_folders/continue,list_folder_members,list_file_members,get_folder_metadata}
  - POST /users/{get_account,get_current_account,get_space_usage}
refuse:
  # An upload link takes a file that policy never sees.
  requests: [/auth/**, /files/get_temporary_upload_link]
  parameters: [authorization, select_user, select_admin, path_root]
errors:
  message: [error_summary]
  wait: [{path: error.retry_after}]

shared:
  - &entry [{type: \.tag}, id, name, path_display, size, server_modified]

operations:
  list_files:
    summary: List the files and folders in a folder.
    access: read
    args:
      path: {type: string, default: "", description: Such as /Reports. The top folder unless given.}
      cursor: {type: string, description: "From the previous page's `next`."}
    steps:
      - unless: "{arg.cursor}"
        request: {method: POST, path: /files/list_folder, json: {path: "{arg.path|rooted}"}}
      - if: "{arg.cursor}"
        request: {method: POST, path: /files/list_folder/continue, json: {cursor: "{arg.cursor}"}}
    result: {path: entries, pick: *entry}
    page: {argument: cursor, path: cursor, while: has_more}
  search_files:
    summary: Find files and folders by name. Gives the best 100 matches.
    access: read
    args:
      query: {type: string, minLength: 1, maxLength: 1000}
    required: [query]
    request: {method: POST, path: /files/search_v2, json: {query: "{arg.query}"}}
    result: {path: matches.*.metadata.metadata, pick: *entry, default: []}
  create_folder:
    summary: Create a folder.
    access: write
    args:
      path: {type: string, minLength: 1, description: Such as /Reports/2027.}
    required: [path]
    request: {method: POST, path: /files/create_folder_v2, json: {path: "{arg.path|rooted}", autorename: false}}
    policy_sees: {path: "{arg.path|rooted}"}
    result: metadata
