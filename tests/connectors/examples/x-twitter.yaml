credential: {token: SECRET}
reference: {openapi: specs/x.json.gz}
check: {reply: {data: {username: example}}, account: example}
operations:
  post_tweet:
    args: {text: Hello, reply_to: "20"}
    sends: POST /2/tweets
    body: {text: Hello, reply: {in_reply_to_tweet_id: "20"}}
    reply: {data: {id: "21", text: Hello}}
    result: {id: "21", text: Hello}
  search_tweets:
    - args: {query: "#launch"}
      sends: GET /2/tweets/search/recent?query=#launch&max_results=10&post.fields=created_at,public_metrics&expansions=author_id
      reply: {data: [{id: "20"}], meta: {next_token: b}}
      result: [{id: "20"}]
      next: {cursor: b}
    - args: {query: rare, cursor: b}
      sends: GET /2/tweets/search/recent?query=rare&max_results=10&next_token=b&post.fields=created_at,public_metrics&expansions=author_id
      reply: {meta: {result_count: 0}}
      result: []
raw:
  reads: [GET /2/users/1/mentions]
  writes: [DELETE /2/tweets/21, GET /2/broadcasts/scheduled]
  refused: [POST /2/oauth2/token, POST /oauth2/invalidate_token, GET /1.1/account/settings.json]
failures:
  - {status: 402, reply: {title: CreditsDepleted, detail: No credits are left.}, says: No credits are left}
  - {status: 429, headers: {x-rate-limit-reset: "1"}, retry_after: 1}
