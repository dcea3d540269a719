id: x-twitter
prefix: x
name: X (Twitter)
category: Social
summary: Search recent posts, and publish posts and replies.
checked_against: X's OpenAPI description.
url: https://api.x.com
also_at: [https://api.twitter.com]
setup:
  - Choose Connect with X. X charges for use of its API, so the developer account needs credits or a plan.
  - To search only, you can paste the app's Bearer Token from the developer console. It cannot post.
fields:
  token: {label: Bearer token}
auth: {type: bearer}
sign_in: {provider: x, scopes: {read: [tweet.read, users.read], write: [tweet.write]}}
check:
  request: {method: GET, path: /2/users/me}
  account: data.username
  # An app's own token is valid, but is nobody.
  passes_when: [{status: 403, path: title, is: Unsupported Authentication}]

confine: [/2/**]
reads: [GET /**]
# These answer with a key to broadcast, or an address to upload to.
not_reads: [/2/broadcasts/**, /2/compliance/jobs/**]
refuse:
  requests: [/2/oauth2/**]
  parameters: [access_token, oauth_token]
errors:
  message: [detail, errors.*.message]
  wait: [{header: x-rate-limit-reset, unit: epoch}]

operations:
  post_tweet:
    summary: Publish a post, or a reply to one.
    access: write
    args:
      text: {type: string, minLength: 1, description: "At most 280 characters, unless the account has Premium."}
      reply_to: {type: string, pattern: "^[0-9]+$", description: The id of the post that this answers.}
    required: [text]
    request:
      method: POST
      path: /2/tweets
      json: {text: "{arg.text}", reply: {in_reply_to_tweet_id: "{arg.reply_to}"}}
    result: data
  search_tweets:
    summary: Search the posts of the last seven days, newest first.
    access: read
    args:
      query: {type: string, minLength: 1, description: "Words and operators, such as from:example -is:retweet."}
      limit: {type: integer, minimum: 10, maximum: 100, default: 10}
      cursor: {type: string, description: "From the previous page's `next`."}
    required: [query]
    request:
      method: GET
      path: /2/tweets/search/recent
      query:
        query: "{arg.query}"
        max_results: "{arg.limit}"
        next_token: "{arg.cursor}"
        post.fields: created_at,public_metrics
        expansions: author_id
    result: data
    page: {argument: cursor, path: meta.next_token}
