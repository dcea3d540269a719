credential: {token: SECRET}
reference: {discovery: pypi:google-api-python-client==2.204.1/googleapiclient/discovery_cache/documents/drive.v3.json}
check: {reply: {user: {emailAddress: files@example.com}}, account: files@example.com}
operations:
  list_files:
    - sends: GET /drive/v3/files?q=trashed = false&pageSize=50&fields=nextPageToken,files(id,name,mimeType,modifiedTime,size,parents,webViewLink)&corpora=allDrives&supportsAllDrives=true&includeItemsFromAllDrives=true
      reply: {files: [{id: f1, name: Plan}], nextPageToken: p2}
      result: [{id: f1, name: Plan}]
      next: {cursor: p2}
    - args: {query: starred or sharedWithMe, name: "Q1's", text: budget, folder_id: d1, cursor: p2}
      sends: GET /drive/v3/files?q=(starred or sharedWithMe) and name contains 'Q1\'s' and fullText contains 'budget' and 'd1' in parents&pageSize=50&pageToken=p2&fields=nextPageToken,files(id,name,mimeType,modifiedTime,size,parents,webViewLink)&corpora=allDrives&supportsAllDrives=true&includeItemsFromAllDrives=true
      reply: {files: []}
      result: []
  get_file:
    args: {file_id: f1}
    sends: GET /drive/v3/files/f1?supportsAllDrives=true&fields=id,name,mimeType,description,size,modifiedTime,parents,trashed,shared,webViewLink,shortcutDetails,owners(emailAddress)
    reply: {id: f1, name: Plan}
  read_file:
    - args: {file_id: f1}
      steps:
        - {sends: &type "GET /drive/v3/files/f1?supportsAllDrives=true&fields=mimeType", reply: {mimeType: application/vnd.google-apps.document}}
        - {sends: "GET /drive/v3/files/f1/export?mimeType=text/markdown", reply: "# Plan"}
    - args: {file_id: f1}
      steps:
        - {sends: *type, reply: {mimeType: text/plain}}
        - {sends: "GET /drive/v3/files/f1?supportsAllDrives=true&alt=media", reply: Notes}
  list_shared_drives:
    sends: GET /drive/v3/drives?pageSize=50
    reply: {drives: [{id: s1, name: Sales, kind: drive}]}
    result: [{id: s1, name: Sales}]
  list_comments:
    args: {file_id: f1}
    sends: GET /drive/v3/files/f1/comments?pageSize=50&fields=nextPageToken,comments
    reply: {comments: [{id: c1, author: {displayName: Editor}, content: "Why?", replies: [{id: r1, content: Cost}]}]}
    result: [{id: c1, author: Editor, content: "Why?", replies: [{content: Cost}]}]
  create_file:
    args: {name: Plan, content: "# Plan", media_type: text/markdown, convert_to: document, folder_id: d1}
    sends: POST /upload/drive/v3/files?uploadType=multipart&supportsAllDrives=true&fields=id,name,mimeType,parents,trashed,webViewLink
    reply: {id: f1}
  create_folder:
    args: {name: Plans, folder_id: root}
    sends: POST /drive/v3/files?supportsAllDrives=true&fields=id,name,mimeType,parents,trashed,webViewLink
    body: {name: Plans, mimeType: application/vnd.google-apps.folder, parents: [root]}
    reply: {id: d1}
  replace_content:
    args: {file_id: f1, content: "a,b", media_type: text/csv}
    sends: PATCH /upload/drive/v3/files/f1?uploadType=media&supportsAllDrives=true&fields=id,name,mimeType,parents,trashed,webViewLink
    sent_headers: {content-type: text/csv}
    body: a,b
    reply: {id: f1}
  update_file:
    args: {file_id: f1, name: Old plan, description: Kept, trashed: false, folder_id: d2}
    steps:
      - {sends: "GET /drive/v3/files/f1?supportsAllDrives=true&fields=parents", reply: {parents: [d1]}}
      - sends: PATCH /drive/v3/files/f1?addParents=d2&removeParents=d1&supportsAllDrives=true&fields=id,name,mimeType,parents,trashed,webViewLink
        body: {name: Old plan, description: Kept, trashed: false}
        reply: {id: f1, parents: [d2]}
  add_comment:
    - {args: {file_id: f1, text: Hi}, sends: "POST /drive/v3/files/f1/comments?fields=id", body: {content: Hi}, reply: {id: c1}, result: c1}
    - args: {file_id: f1, text: Hi, comment_id: c1}
      sends: POST /drive/v3/files/f1/comments/c1/replies?fields=id
      body: {content: Hi}
      reply: {id: r1}
      result: r1
raw:
  reads: [GET /files/f1/permissions, POST /files/f1/download]
  writes: [POST /files/f1/watch, POST /channels/stop, POST /files/f1/permissions, DELETE /files/trash]
  refused:
    - POST /batch/drive/v3
    - GET /files/generateCseToken
    - GET /files/..%2F..%2F..%2Fcalendar%2Fv3%2Fcolors
    - POST /files/f1/download?$httpMethod=DELETE
    - GET /files?oauth_token=other
failures:
  - {status: 403, reply: {error: {message: Too few scopes, errors: [{reason: insufficientPermissions}]}}, says: lacks a scope}
  - {status: 403, reply: {error: {message: Slow down, errors: [{reason: userRateLimitExceeded}]}}, retry_after: 60}
  - {status: 429, headers: {Retry-After: "7"}, retry_after: 7}
