credential: {token: SECRET}
reference:
  sdk: npm:@notionhq/client@5.26.0
  client: |
    client = new (await import("@notionhq/client")).Client({auth: "key", baseUrl: url})
check: {reply: {name: Postern, bot: {workspace_name: Acme}}, account: "Postern, Acme"}
shared:
  - &row
    object: page
    id: p1
    properties: {Name: {id: title, type: title, title: [{plain_text: "Fix "}, {plain_text: it}]}, Status: {type: status, status: {id: s, name: Done}}}
  - &plain {id: p1, properties: {Name: Fix it, Status: Done}}
  - &database
    sends: GET /v1/databases/d1
    sdk: 'client.databases.retrieve({database_id: "d1"})'
    reply: {data_sources: [{id: s1, name: Tasks}]}
  - &no_database
    sends: GET /v1/databases/s1
    sdk: 'client.databases.retrieve({database_id: "s1"})'
    status: 404
    reply: {code: object_not_found}
operations:
  search:
    args: {query: fix, kind: page}
    sends: POST /v1/search
    sent_headers: {notion-version: "2026-03-11"}
    body: {query: fix, filter: {property: object, value: page}}
    sdk: 'client.search({query: "fix", filter: {property: "object", value: "page"}})'
    reply: {results: [*row, {object: data_source, id: s1, title: [{plain_text: Tasks}], properties: {Name: {title: {}}}}], has_more: true, next_cursor: c2}
    result: [{object: page, id: p1, title: Fix it}, {object: data_source, id: s1, title: Tasks}]
    next: {cursor: c2}
  get_page: {args: {page_id: p1}, sends: GET /v1/pages/p1, sdk: 'client.pages.retrieve({page_id: "p1"})', reply: *row, result: *plain}
  read_page:
    args: {page_id: p1}
    sends: GET /v1/pages/p1/markdown
    sdk: 'client.pages.retrieveMarkdown({page_id: "p1"})'
    reply: {markdown: "# Plan", truncated: false}
  get_database:
    args: {database_id: d1}
    steps:
      - *database
      - {sends: GET /v1/data_sources/s1, sdk: 'client.dataSources.retrieve({data_source_id: "s1"})', reply: {id: s1, title: [{plain_text: Tasks}]}}
    result: {id: s1, title: Tasks}
  list_rows:
    args: {database_id: s1, filter: &filter {property: Done, checkbox: {equals: true}}, sorts: &sorts [{property: Due, direction: ascending}]}
    steps:
      - *no_database
      - sends: POST /v1/data_sources/s1/query
        body: {filter: *filter, sorts: *sorts}
        sdk: |
          client.dataSources.query({data_source_id: "s1", filter: {property: "Done", checkbox: {equals: true}},
            sorts: [{property: "Due", direction: "ascending"}]})
        reply: {results: [*row]}
    result: [*plain]
  query_database:
    args: {database_id: d1, limit: 5, cursor: c2}
    steps:
      - *database
      - sends: POST /v1/data_sources/s1/query
        body: {page_size: 5, start_cursor: c2}
        sdk: 'client.dataSources.query({data_source_id: "s1", page_size: 5, start_cursor: "c2"})'
        reply: {results: [*row], has_more: false, next_cursor: null}
    result: [*row]
  list_comments:
    args: {page_id: p1}
    sends: GET /v1/comments?block_id=p1
    sdk: 'client.comments.list({block_id: "p1"})'
    reply: {results: [{id: c1, rich_text: [{plain_text: Hi}]}]}
    result: [{id: c1, text: Hi}]
  list_users:
    sends: GET /v1/users
    sdk: client.users.list({})
    reply: {results: [{id: u1, person: {email: editor@example.com}}]}
    result: [{id: u1, email: editor@example.com}]
  create_page:
    - args: {database_id: d1, properties: {Seats: {number: 5}}}
      steps:
        - *database
        - sends: POST /v1/pages
          body: {parent: {data_source_id: s1}, properties: {Seats: {number: 5}}}
          sdk: 'client.pages.create({parent: {data_source_id: "s1"}, properties: {Seats: {number: 5}}})'
          reply: {url: "https://www.notion.so/p2"}
      result: https://www.notion.so/p2
    - args: {parent_page_id: p1, title: Plan, markdown: "# Goals"}
      sends: POST /v1/pages
      body: {parent: {page_id: p1}, properties: {title: {title: [{text: {content: Plan}}]}}, markdown: "# Goals"}
      sdk: 'client.pages.create({parent: {page_id: "p1"}, properties: {title: {title: [{text: {content: "Plan"}}]}}, markdown: "# Goals"})'
      reply: {url: "https://www.notion.so/p2"}
      result: https://www.notion.so/p2
  update_page:
    args: {page_id: p1, properties: {Seats: {number: null}}, in_trash: false}
    sends: PATCH /v1/pages/p1
    body: {properties: {Seats: {number: null}}, in_trash: false}
    sdk: 'client.pages.update({page_id: "p1", properties: {Seats: {number: null}}, in_trash: false})'
    reply: *row
    result: *plain
  append_to_page:
    args: {page_id: p1, markdown: More}
    sends: PATCH /v1/pages/p1/markdown
    body: {type: insert_content, insert_content: {content: More}}
    sdk: 'client.pages.updateMarkdown({page_id: "p1", type: "insert_content", insert_content: {content: "More"}})'
    reply: {id: p1}
    result: p1
  edit_page:
    args: {page_id: p1, old: Monday, new: ""}
    sends: PATCH /v1/pages/p1/markdown
    body: {type: update_content, update_content: {content_updates: [{old_str: Monday, new_str: ""}]}}
    sdk: 'client.pages.updateMarkdown({page_id: "p1", type: "update_content", update_content: {content_updates: [{old_str: "Monday", new_str: ""}]}})'
    reply: {id: p1}
    result: p1
  add_comment:
    args: {page_id: p1, text: Hi}
    sends: POST /v1/comments
    body: {parent: {page_id: p1}, rich_text: [{text: {content: Hi}}]}
    sdk: 'client.comments.create({parent: {page_id: "p1"}, rich_text: [{text: {content: "Hi"}}]})'
    reply: {id: c1}
    result: c1
raw:
  reads: [POST /v1/search, POST /v1/databases/d1/query, GET /v1/blocks/b1/children]
  writes: [POST /v1/agents/batch, POST /v1/views/v1/queries, POST /v1/data_sources, POST /v1/data_sources/a%2Fb/query]
  refused: [POST /v1/oauth/token]
failures:
  - {status: 404, reply: {code: object_not_found, message: Could not find page}, says: not shared with the integration}
  - {status: 529, headers: {Retry-After: "7"}, retry_after: 7}
