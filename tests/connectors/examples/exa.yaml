credential: {token: SECRET}
reference:
  sdk: pypi:exa-py==2.30.0
  client: |
    from exa_py import Exa
    client = Exa("key", base_url=url)
check: {reply: {results: []}, account: ""}
operations:
  search:
    args: {query: rust, num_results: 3, published_after: 2027-01-01, include_domains: [example.com], exclude_domains: [example.org]}
    sends: POST /search
    sent_headers: {x-api-key: SECRET}
    body: {query: rust, numResults: 3, startPublishedDate: "2027-01-01T00:00:00Z", includeDomains: [example.com],
      excludeDomains: [example.org], contents: {text: {maxCharacters: 1500}}}
    sdk: |
      client.search("rust", num_results=3, start_published_date="2027-01-01T00:00:00Z", include_domains=["example.com"],
                    exclude_domains=["example.org"], contents={"text": {"max_characters": 1500}})
    reply: {results: [{id: x, title: Rust}]}
    result: [{title: Rust}]
  contents:
    args: {urls: ["https://example.com"]}
    sends: POST /contents
    body: {urls: ["https://example.com"], text: {maxCharacters: 10000}}
    sdk: 'client.get_contents(["https://example.com"], text={"max_characters": 10000})'
    reply: {results: [], statuses: [{id: "https://example.com", status: error}]}
raw:
  reads: [POST /answer, POST /findSimilar]
  refused: [POST /websets/v0/websets, GET /websets/v0/webhooks, POST /research/v1, POST /monitors]
failures:
  - {status: 402, reply: {error: No credits}, says: No credits}
