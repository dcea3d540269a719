credential: {token: SECRET}
reference: {discovery: pypi:google-api-python-client==2.204.1/googleapiclient/discovery_cache/documents/gmail.v1.json}
check: {reply: {emailAddress: support@example.com}, account: support@example.com}
shared:
  - &message
    id: m1
    threadId: t1
    payload: {mimeType: text/plain, headers: [{name: Subject, value: Invoice}, {name: Received, value: x}], body: {data: UGFpZC4}}
  - &read {id: m1, threadId: t1, subject: Invoice, text: Paid., attachments: []}
  - &plain VG86IGJpbGxpbmdAZXhhbXBsZS5jb20NClN1YmplY3Q6IEludm9pY2UNCkNvbnRlbnQtVHlwZTogdGV4dC9wbGFpbjsgY2hhcnNldD0idXRmLTgiDQpDb250ZW50LVRyYW5zZmVyLUVuY29kaW5nOiBxdW90ZWQtcHJpbnRhYmxlDQpNSU1FLVZlcnNpb246IDEuMA0KDQpQYWlkLg0K
operations:
  search:
    - args: {query: "from:billing@example.com is:unread", limit: 5}
      sends: GET /gmail/v1/users/me/messages?q=from:billing@example.com is:unread&maxResults=5
      reply: {messages: [{id: m1, threadId: t1}], nextPageToken: "07"}
      result: [{id: m1, threadId: t1}]
      next: {cursor: "07"}
    - {args: {cursor: "07"}, sends: "GET /gmail/v1/users/me/messages?pageToken=07", reply: {resultSizeEstimate: 0}, result: []}
  search_threads:
    args: {query: invoice}
    sends: GET /gmail/v1/users/me/threads?q=invoice
    reply: {threads: [{id: t1, snippet: Paid., historyId: "9"}]}
    result: [{id: t1, snippet: Paid.}]
  read_message: {args: {message_id: m1}, sends: "GET /gmail/v1/users/me/messages/m1?format=full", reply: *message, result: *read}
  get_message: {args: {message_id: m1}, sends: "GET /gmail/v1/users/me/messages/m1?format=full", reply: *message}
  read_thread: {args: {thread_id: t1}, sends: "GET /gmail/v1/users/me/threads/t1?format=full", reply: {messages: [*message]}, result: [*read]}
  get_attachment:
    args: {message_id: m1, attachment_id: a1}
    sends: GET /gmail/v1/users/me/messages/m1/attachments/a1
    reply: {size: 2, data: aGk=}
  list_labels:
    sends: GET /gmail/v1/users/me/labels
    reply: {labels: [{id: L1, name: Bills, type: user, color: {}}]}
    result: [{id: L1, name: Bills, type: user}]
  list_drafts:
    sends: GET /gmail/v1/users/me/drafts
    reply: {drafts: [{id: d1, message: {id: m1, threadId: t1}}]}
    result: [{id: d1, message_id: m1, threadId: t1}]
  get_profile: {sends: GET /gmail/v1/users/me/profile, reply: {emailAddress: support@example.com}}
  send:
    - args: &written {to: billing@example.com, subject: Invoice, body: Paid.}
      sends: POST /gmail/v1/users/me/messages/send
      body: {raw: *plain}
      reply: {id: m2}
      result: m2
    - args: {raw: *plain, threadId: t1}
      sends: POST /gmail/v1/users/me/messages/send
      body: {raw: *plain, threadId: t1}
      reply: {id: m2}
      result: m2
    - args: {<<: *written, reply_to_message_id: m1}
      steps:
        - sends: GET /gmail/v1/users/me/messages/m1?format=metadata&metadataHeaders=Message-ID
          reply: {threadId: t1, payload: {headers: [{name: Message-Id, value: <1@example.com>}]}}
        - sends: POST /gmail/v1/users/me/messages/send
          body: {threadId: t1, raw: VG86IGJpbGxpbmdAZXhhbXBsZS5jb20NClN1YmplY3Q6IEludm9pY2UNCkluLVJlcGx5LVRvOiA8MUBleGFtcGxlLmNvbT4NClJlZmVyZW5jZXM6IDwxQGV4YW1wbGUuY29tPg0KQ29udGVudC1UeXBlOiB0ZXh0L3BsYWluOyBjaGFyc2V0PSJ1dGYtOCINCkNvbnRlbnQtVHJhbnNmZXItRW5jb2Rpbmc6IHF1b3RlZC1wcmludGFibGUNCk1JTUUtVmVyc2lvbjogMS4wDQoNClBhaWQuDQo=}
          reply: {id: m2}
      result: m2
  create_draft: {args: *written, sends: POST /gmail/v1/users/me/drafts, body: {message: {raw: *plain}}, reply: {id: d1}, result: d1}
  change_labels:
    args: {message_id: m1, add: [L1], remove: [INBOX]}
    sends: POST /gmail/v1/users/me/messages/m1/modify
    body: {addLabelIds: [L1], removeLabelIds: [INBOX]}
    reply: {id: m1, labelIds: [L1]}
  trash_message: {args: {message_id: m1}, sends: POST /gmail/v1/users/me/messages/m1/trash, reply: {id: m1}, result: m1}
raw:
  reads: ["GET /gmail/v1/users/me/history?startHistoryId=1", GET /gmail/v1/users/me/settings/filters]
  writes:
    - POST /gmail/v1/users/me/watch
    - POST /gmail/v1/users/me/stop
    - POST /gmail/v1/users/me/drafts/send
    - POST /gmail/v1/users/me/messages/batchDelete
    - POST /upload/gmail/v1/users/me/messages/send
    - POST /resumable/upload/gmail/v1/users/me/messages/send
  refused:
    - POST /batch
    - POST /batch/gmail/v1
    - GET /gmail/v1/users/other@example.com/messages
    - GET /gmail/v1/users/me/messages/m1?%24httpMethod=DELETE
    - GET /gmail/v1/users/me/messages?access_token=other
    - POST /gmail/v1/users/me/settings/filters
    - PUT /gmail/v1/users/me/settings/autoForwarding
failures:
  - {status: 403, reply: {error: {message: Too few scopes, errors: [{reason: insufficientPermissions}]}}, says: lacks a scope}
  - {status: 403, reply: {error: {message: Slow down, errors: [{reason: userRateLimitExceeded}]}}, retry_after: 60}
  - {status: 429, headers: {Retry-After: "7"}, retry_after: 7}
