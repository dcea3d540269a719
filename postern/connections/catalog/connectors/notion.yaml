id: notion
name: Notion
category: Productivity
summary: Search and read pages and databases, create and update pages, and comment.
checked_against: Notion's SDK, @notionhq/client 5.26.0.
url: https://api.notion.com
setup:
  - At notion.so/profile/integrations, create an internal integration for your workspace.
  - Under Capabilities, allow reading content, comments and users. To write, allow updating and inserting too.
  - Under Access, choose the pages and databases that the agent may reach. It sees nothing else.
  - Paste the integration's secret here.
fields:
  token: {label: Integration secret, placeholder: ntn_…}
auth: {type: bearer}
sign_in: {provider: notion}
headers: {Notion-Version: "2026-03-11"}
pass_headers: [Notion-Version]
check:
  request: {method: GET, path: /v1/users/me}
  account: [name, bot.workspace_name]

reads:
  - GET /v1/**
  - POST /v1/search
  # A client that sends an earlier Notion-Version queries databases.
  - POST /v1/{data_sources,databases}/*/query
  - POST /v1/blocks/meeting_notes/query
refuse:
  requests: [/v1/oauth/**]
errors:
  message: [message, code]
  rate_limits: [{status: 529}]
  hints:
    object_not_found: Notion also says this when the page is not shared with the integration.
    unauthorized: An editor must enter a valid secret.

shared:
  - &page_id {type: string, minLength: 1, description: "From search, or the 32 characters that end a page's link."}
  - &database_id {type: string, minLength: 1, description: "A database's id, or a data source's, from search."}
  - &markdown {type: string, description: Content as Markdown.}
  - &properties
    type: object
    description: 'By column name, in Notion''s form: {"Status": {"status": {"name": "Done"}}}. get_database lists the columns.'
  - &title {title: [{text: {content: "{arg.title}"}}]}
  - &paging
    limit: {type: integer, minimum: 1, maximum: 100}
    cursor: {type: string, description: "From the previous page's `next`."}
  - &paged {page_size: "{arg.limit}", start_cursor: "{arg.cursor}"}
  - &page {argument: cursor, path: next_cursor, while: has_more}
  - &values [id, url, last_edited_time, properties|notion_values]
  # Rows belong to a database's data source. An id that is no database's is taken for a data source's.
  - &database
    name: database
    lookup: true
    if: "{arg.database_id}"
    request: {method: GET, path: "/v1/databases/{arg.database_id}"}
    absent_when: [{status: [400, 404]}]
  - &found "{step.database.data_sources}"
  - &query
    access: read
    args:
      database_id: *database_id
      filter: {type: object, description: 'Such as {"property": "Status", "status": {"equals": "Done"}}.'}
      sorts: {type: array, items: {type: object}, description: 'Such as [{"property": "Due", "direction": "ascending"}].'}
      <<: *paging
    required: [database_id]
    steps:
      - *database
      - if: *found
        request:
          method: POST
          path: /v1/data_sources/{step.database.data_sources|only}/query
          json: &asked {filter: "{arg.filter}", sorts: "{arg.sorts}", <<: *paged}
      - unless: *found
        request: {method: POST, path: "/v1/data_sources/{arg.database_id}/query", json: *asked}
    page: *page

operations:
  search:
    summary: Find pages and databases by title. A database appears as a data_source.
    access: read
    args: {query: {type: string}, kind: {type: string, enum: [page, data_source]}, <<: *paging}
    request:
      method: POST
      path: /v1/search
      json: {query: "{arg.query}", filter: {$if: "{arg.kind}", $then: {property: object, value: "{arg.kind}"}}, <<: *paged}
    result: {path: results, pick: [object, id, url, last_edited_time, {title: "|notion_title"}]}
    page: *page
  get_page:
    summary: Get a page's properties as plain values. For its content, use read_page.
    access: read
    args: {page_id: *page_id}
    required: [page_id]
    request: {method: GET, path: "/v1/pages/{arg.page_id}"}
    result: {pick: [id, url, parent, in_trash, last_edited_time, properties|notion_values]}
  read_page:
    summary: Read a page's content as Markdown.
    access: read
    args: {page_id: *page_id}
    required: [page_id]
    request: {method: GET, path: "/v1/pages/{arg.page_id}/markdown"}
    result: {pick: [markdown, truncated, unknown_block_ids]}
  get_database:
    summary: Get a database's columns, with their types and options.
    access: read
    args: {database_id: *database_id}
    required: [database_id]
    steps:
      - *database
      - {if: *found, request: {method: GET, path: "/v1/data_sources/{step.database.data_sources|only}"}}
      - {unless: *found, request: {method: GET, path: "/v1/data_sources/{arg.database_id}"}}
    result: {pick: [id, url, title|notion_values, properties]}
  list_rows:
    summary: List a database's rows, with their properties as plain values.
    <<: *query
    result: {path: results, pick: *values}
  query_database:
    summary: List a database's rows in Notion's own form. list_rows is shorter to read.
    <<: *query
    result: results
  list_comments:
    summary: List a page's open comments.
    access: read
    args: {page_id: *page_id, <<: *paging}
    required: [page_id]
    request: {method: GET, path: /v1/comments, query: {block_id: "{arg.page_id}", <<: *paged}}
    result: {path: results, pick: [id, discussion_id, created_time, created_by.id, {text: rich_text|notion_values}]}
    page: *page
  list_users:
    summary: List the workspace's people and bots.
    access: read
    args: *paging
    request: {method: GET, path: /v1/users, query: *paged}
    result: {path: results, pick: [id, name, type, {email: person.email}]}
    page: *page
  create_page:
    summary: Add a row to a database, or a page under another page. Returns its link, which ends in its id.
    access: write
    args: {database_id: *database_id, parent_page_id: *page_id, title: {type: string}, properties: *properties, markdown: *markdown}
    either: [[database_id], [parent_page_id]]
    steps:
      - *database
      - request:
          method: POST
          path: /v1/pages
          json:
            parent:
              data_source_id: {$first: ["{step.database.data_sources|only}", "{arg.database_id}"]}
              page_id: "{arg.parent_page_id}"
            properties: {title: *title, $spread: "{arg.properties}"}
            markdown: "{arg.markdown}"
    result: url
  update_page:
    summary: Change a page's title or properties, or move it to or from the trash.
    access: write
    args: {page_id: *page_id, title: {type: string}, properties: *properties, in_trash: {type: boolean}}
    required: [page_id]
    request:
      method: PATCH
      path: /v1/pages/{arg.page_id}
      json: {properties: {title: *title, $spread: "{arg.properties}"}, in_trash: "{arg.in_trash}"}
    result: {pick: *values}
  append_to_page:
    summary: Add content at the end of a page. Returns the page's id.
    access: write
    args: {page_id: *page_id, markdown: {<<: *markdown, minLength: 1}}
    required: [page_id, markdown]
    request:
      method: PATCH
      path: /v1/pages/{arg.page_id}/markdown
      json: {type: insert_content, insert_content: {content: "{arg.markdown}"}}
    result: id
  edit_page:
    summary: Replace one passage of a page. Returns the page's id.
    access: write
    args:
      page_id: *page_id
      old: {type: string, minLength: 1, description: "Exactly as read_page gives it, and long enough to occur once."}
      new: *markdown
    required: [page_id, old, new]
    request:
      method: PATCH
      path: /v1/pages/{arg.page_id}/markdown
      json: {type: update_content, update_content: {content_updates: [{old_str: "{arg.old}", new_str: "{arg.new}"}]}}
    result: id
  add_comment:
    summary: Comment on a page, or answer in a discussion. Returns the comment's id.
    access: write
    args:
      page_id: *page_id
      discussion_id: {type: string, description: From list_comments.}
      text: {type: string, minLength: 1, maxLength: 2000}
    required: [text]
    either: [[page_id], [discussion_id]]
    request:
      method: POST
      path: /v1/comments
      json: {parent: {page_id: "{arg.page_id}"}, discussion_id: "{arg.discussion_id}", rich_text: [{text: {content: "{arg.text}"}}]}
    result: id
