id: exa
name: Exa
category: Search
summary: Search the web by meaning, and read pages as text.
checked_against: Exa's Python SDK, exa-py 2.30.0.
levels: [read]
url: https://api.exa.ai
setup:
  - At dashboard.exa.ai, open API Keys, create a key, and paste it here. Testing the connection makes one billed search.
  - Reading a page fetches any address that the agent gives, and an address can carry data out. If that matters, deny
    the tool contents and raw requests.
fields:
  token: {label: API key}
auth: {type: header, header: X-Api-Key}
check:
  request: {method: POST, path: /search, json: {query: test, numResults: 1}}

# The same key makes monitors, webhooks and research jobs, and reads their secrets.
confine: ["/{search,contents,findSimilar,answer}"]
reads: ["POST /{search,contents,findSimilar,answer}"]
errors:
  message: [error]
  hints: {401: An editor must enter a valid API key., 402: "The account has no credit, so do not try again."}

shared:
  - &domains {type: array, items: {type: string}}
  - &length {type: integer, minimum: 1, description: The most text to give of each page.}
  - &found [title, url, publishedDate, author, text]

operations:
  search:
    summary: Search the web. Describe the page that you want.
    access: read
    args:
      query: {type: string, minLength: 1}
      num_results: {type: integer, minimum: 1, maximum: 100}
      published_after: {type: string, description: Such as 2027-01-01.}
      include_domains: *domains
      exclude_domains: *domains
      max_characters: {<<: *length, default: 1500}
    required: [query]
    request:
      method: POST
      path: /search
      json:
        query: "{arg.query}"
        numResults: "{arg.num_results}"
        startPublishedDate: "{arg.published_after|rfc3339}"
        includeDomains: "{arg.include_domains}"
        excludeDomains: "{arg.exclude_domains}"
        contents: {text: {maxCharacters: "{arg.max_characters}"}}
    result: {path: results, pick: *found}
  contents:
    summary: Read web pages as text. `statuses` names any that could not be read.
    access: read
    args: {urls: {type: array, items: {type: string}, minItems: 1}, max_characters: {<<: *length, default: 10000}}
    required: [urls]
    request: {method: POST, path: /contents, json: {urls: "{arg.urls}", text: {maxCharacters: "{arg.max_characters}"}}}
    result: {pick: [{results: {pick: *found}}, statuses]}
