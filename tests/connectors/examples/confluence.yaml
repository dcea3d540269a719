credential: {site: acme.atlassian.net, basic: "automation@example.com:SECRET"}
reference:
  sdk: npm:confluence.js@3.2.0
  client: |
    const {createV1Client, createV2Client} = await import("confluence.js");
    client = {v1: createV1Client({host: url}), ...createV2Client({host: url})};
    const doc = {type: "doc", version: 1, content: [{type: "paragraph", content: [{type: "text", text: "a < b"}]}]};
    globalThis.body = {representation: "atlas_doc_format", value: JSON.stringify(doc)}
check: {reply: {type: known, displayName: Automation}, account: Automation}
shared:
  - &body
    representation: atlas_doc_format
    value: '{"type":"doc","version":1,"content":[{"type":"paragraph","content":[{"type":"text","text":"a < b"}]}]}'
  - &page
    args: {page_id: 1}
    sends: GET /wiki/api/v2/pages/1?body-format=storage
    sdk: 'client.page.getPageById({id: 1, bodyFormat: "storage"})'
    reply: {id: "1", version: {number: 4}, body: {storage: {value: "<h1>Plan</h1><p>a &lt; b</p>"}}}
  - &comments {results: [{id: "7", body: {storage: {value: <p>Hi</p>}}}]}
operations:
  search:
    - args: {query: on call, space_key: ENG}
      sends: GET /wiki/rest/api/search?cql=type = page AND text ~ "on call" AND space = "ENG"&excerpt=indexed&limit=25
      sdk: |
        client.v1.search.searchByCQL({cql: 'type = page AND text ~ "on call" AND space = "ENG"', excerpt: "indexed", limit: 25})
      reply: {results: [{content: {id: "1", title: Rota}, excerpt: On call}], _links: {next: "/rest/api/search?next=true&cursor=a%3D&limit=25"}}
      result: [{id: "1", title: Rota, excerpt: On call}]
      next: {cursor: a=}
    - args: {cql: label = x, cursor: a=}
      sends: GET /wiki/rest/api/search?cql=label = x&excerpt=indexed&limit=25&cursor=a=
      sdk: 'client.v1.search.searchByCQL({cql: "label = x", excerpt: "indexed", limit: 25, cursor: "a="})'
      reply: {results: []}
      result: []
  list_spaces:
    args: {key: ENG}
    sends: GET /wiki/api/v2/spaces?keys=ENG&limit=25
    sdk: 'client.space.getSpaces({keys: ["ENG"], limit: 25})'
    reply: {results: [{id: "5", key: ENG, icon: null}]}
    result: [{id: "5", key: ENG}]
  list_pages:
    args: {space_id: "5", title: Plan}
    sends: GET /wiki/api/v2/pages?space-id=5&title=Plan&status=current&sort=-modified-date&limit=25
    sdk: 'client.page.getPages({spaceId: [5], title: "Plan", status: ["current"], sort: "-modified-date", limit: 25})'
    reply: {results: [{id: "1", spaceId: "5"}]}
    result: [{id: "1", space_id: "5"}]
  get_page: {<<: *page, result: {id: "1", version: 4, text: "Plan\n\na < b"}}
  get_page_source: {<<: *page, result: {id: "1", version: 4, storage: "<h1>Plan</h1><p>a &lt; b</p>"}}
  list_comments:
    - args: {page_id: 1}
      sends: GET /wiki/api/v2/pages/1/footer-comments?body-format=storage&limit=25
      sdk: 'client.comment.getPageFooterComments({id: 1, bodyFormat: "storage", limit: 25})'
      reply: *comments
      result: [{id: "7", text: Hi}]
    - args: {comment_id: 6}
      sends: GET /wiki/api/v2/footer-comments/6/children?body-format=storage&limit=25
      sdk: 'client.comment.getFooterCommentChildren({id: 6, bodyFormat: "storage", limit: 25})'
      reply: *comments
      result: [{id: "7", text: Hi}]
  create_page:
    args: {space_id: 5, title: Plan, parent_id: 2, text: a < b}
    sends: POST /wiki/api/v2/pages
    body: {spaceId: "5", status: current, title: Plan, parentId: "2", body: *body}
    sdk: 'client.page.createPage({body: {spaceId: "5", status: "current", title: "Plan", parentId: "2", body}})'
    reply: {id: "1"}
  update_page:
    args: {page_id: 1, version: 4, title: Plan, storage: <p>New</p>, message: Shorter}
    sends: PUT /wiki/api/v2/pages/1
    body: {id: "1", status: current, title: Plan, body: {representation: storage, value: <p>New</p>}, version: {number: 5, message: Shorter}}
    sdk: |
      client.page.updatePage({id: 1, body: {id: "1", status: "current", title: "Plan",
        body: {representation: "storage", value: "<p>New</p>"}, version: {number: 5, message: "Shorter"}}})
    reply: {id: "1"}
  add_comment:
    args: {comment_id: 6, text: a < b}
    sends: POST /wiki/api/v2/footer-comments
    body: {parentCommentId: "6", body: *body}
    sdk: 'client.comment.createFooterComment({parentCommentId: "6", body})'
    reply: {id: "7"}
    result: "7"
raw:
  reads: [POST /wiki/api/v2/users-bulk, GET /wiki/api/v2/blogposts]
  writes: [DELETE /wiki/api/v2/pages/1, POST /wiki/rest/api/content/1/copy]
  refused: [GET /rest/api/3/myself, POST /gateway/api/graphql, "GET /wiki/pages/doremovepage.action?pageId=1"]
failures:
  - {status: 409, reply: {errors: [{title: Version must be incremented}]}, says: Someone has changed the page}
  - {status: 400, reply: {message: Could not parse cql}, says: Could not parse cql}
