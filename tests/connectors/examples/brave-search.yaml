credential: {token: SECRET}
reference: {source: "npm:@brave/brave-search-mcp-server@2.1.4/dist/**/*.js"}
check: {reply: {type: search}, account: ""}
operations:
  web:
    - args: {query: c++ & rust, count: 5, offset: 1, freshness: pw, country: DE}
      sends: GET /res/v1/web/search?q=c%2B%2B %26 rust&count=5&offset=1&freshness=pw&country=DE
      sent_headers: {x-subscription-token: SECRET}
      reply: {web: {results: [{title: Rust}]}}
      result: [{title: Rust}]
    - {args: {query: nothing}, sends: "GET /res/v1/web/search?q=nothing", reply: {type: search}, result: []}
  news: {args: {query: rust}, sends: "GET /res/v1/news/search?q=rust", reply: {results: [{title: Rust, meta_url: {}}]}, result: [{title: Rust}]}
raw:
  reads: ["GET /res/v1/images/search?q=x"]
  refused: [POST /res/v1/chat/completions]
failures:
  - {status: 422, reply: {error: {code: SUBSCRIPTION_TOKEN_INVALID, detail: Invalid token}}, says: valid API key}
  - {status: 429, headers: {X-RateLimit-Reset: "2, 1419704"}, retry_after: 2}
