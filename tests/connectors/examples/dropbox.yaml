credential: {token: SECRET}
reference:
  sdk: pypi:dropbox==12.2.5
  client: |
    import dropbox
    from dropbox import files
    client = dropbox.Dropbox("token")
    client._get_route_url = lambda host, route: f"{url}/{route}"
check: {reply: {email: editor@example.com}, account: editor@example.com}
operations:
  list_files:
    - args: {path: /}
      sends: POST /2/files/list_folder
      body: {path: ""}
      # The SDK's methods would also spell out every default.
      sdk: client.request(files.list_folder, "files", files.ListFolderArg(""), None)
      reply: {entries: [{.tag: folder, name: Reports, path_lower: /reports}], cursor: c1, has_more: true}
      result: [{type: folder, name: Reports}]
      next: {cursor: c1}
    - args: {cursor: c1}
      sends: POST /2/files/list_folder/continue
      body: {cursor: c1}
      sdk: client.files_list_folder_continue("c1")
      reply: {entries: [], cursor: c2, has_more: false}
      result: []
  search_files:
    args: {query: budget}
    sends: POST /2/files/search_v2
    body: {query: budget}
    sdk: client.files_search_v2("budget")
    reply: {matches: [{metadata: {.tag: metadata, metadata: {.tag: file, name: budget.csv}}}]}
    result: [{type: file, name: budget.csv}]
  create_folder:
    args: {path: Reports/2027/}
    sends: POST /2/files/create_folder_v2
    body: {path: /Reports/2027, autorename: false}
    sdk: client.files_create_folder_v2("/Reports/2027")
    reply: {metadata: {name: "2027"}}
    result: {name: "2027"}
raw:
  reads: ['POST /files/get_metadata {"path": "/a"}']
  writes: ['POST /files/delete_v2 {"path": "/a"}', 'POST /files/get_temporary_link {"path": "/a"}']
  refused: [GET /files/delete_v2, POST /auth/token/revoke, POST /files/get_temporary_upload_link,
    "POST /files/list_folder?select_user=dbmid:other"]
failures:
  - {status: 409, reply: {error_summary: path/not_found/., error: {.tag: path}}, says: path/not_found}
  - {status: 429, reply: {error_summary: too_many_requests/, error: {retry_after: 15}}, retry_after: 15}
