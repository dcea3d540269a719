credential: {token: SECRET}
reference:
  sdk: pypi:tavily-python==0.8.5
  client: |
    from tavily import TavilyClient
    client = TavilyClient("key", api_base_url=url)
check: {reply: {account: {current_plan: Researcher}}, account: Researcher}
operations:
  search:
    args: &asked {query: rust, max_results: 3, topic: news, time_range: week, include_domains: [example.com], exclude_domains: [example.org]}
    sends: POST /search
    body: *asked
    sdk: client.search("rust", max_results=3, topic="news", time_range="week", include_domains=["example.com"], exclude_domains=["example.org"])
    reply: {results: [{title: Rust, score: 0.5}]}
    result: [{title: Rust}]
  extract:
    args: &urls {urls: ["https://example.com", "https://example.org"]}
    sends: POST /extract
    body: *urls
    sdk: client.extract(["https://example.com", "https://example.org"])
    undescribed: [timeout]  # The SDK sends its own.
    reply: {results: [{raw_content: Hi}], failed_results: [{url: "https://example.org"}]}
    result: {results: [{text: Hi}], failed_results: [{url: "https://example.org"}]}
raw:
  reads: [POST /map, GET /usage]
  refused: [POST /research, POST /feedback, 'POST /search {"api_key": "other"}']
failures:
  - {status: 432, reply: {detail: {error: Over the limit}}, says: do not try again}
  - {status: 429, headers: {Retry-After: "7"}, retry_after: 7}
