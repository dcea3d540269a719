id: tavily
name: Tavily
category: Search
summary: Search the web, and read pages as text.
checked_against: Tavily's Python SDK, tavily-python 0.8.5.
levels: [read]
url: https://api.tavily.com
setup:
  - At app.tavily.com, create an API key with a monthly limit, and paste it here.
  - Reading a page fetches any address that the agent gives, and an address can carry data out. If that matters, deny
    the tool extract and raw requests.
fields:
  token: {label: API key, placeholder: tvly-…}
auth: {type: bearer}
check:
  request: {method: GET, path: /usage}
  account: account.current_plan

reads: [GET /usage, "POST /{search,extract,crawl,map}"]
refuse:
  parameters: [api_key]
errors:
  message: [detail.error]
  hints:
    401: An editor must enter a valid API key.
    432: The plan's limit is reached, so do not try again.
    433: The spending limit is reached, so do not try again.

shared:
  - &domains {type: array, items: {type: string}}

operations:
  search:
    summary: Search the web. Each result comes with the passages that matter.
    access: read
    args:
      query: {type: string, minLength: 1}
      max_results: {type: integer, minimum: 1, maximum: 20}
      topic: {type: string, enum: [general, news, finance]}
      time_range: {type: string, enum: [day, week, month, year]}
      include_domains: *domains
      exclude_domains: *domains
    required: [query]
    request:
      method: POST
      path: /search
      json: {query: "{arg.query}", max_results: "{arg.max_results}", topic: "{arg.topic}", time_range: "{arg.time_range}",
        include_domains: "{arg.include_domains}", exclude_domains: "{arg.exclude_domains}"}
    result: {path: results, pick: [title, url, content, published_date]}
  extract:
    summary: Read web pages as text. Those that could not be read are in `failed_results`.
    access: read
    args: {urls: {type: array, items: {type: string}, minItems: 1, maxItems: 20}}
    required: [urls]
    request: {method: POST, path: /extract, json: {urls: "{arg.urls}"}}
    result: {pick: [{results: {pick: [url, title, {text: raw_content}]}}, failed_results]}
