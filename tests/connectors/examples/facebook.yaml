credential: {token: SECRET}
reference:
  sdk: pypi:facebook-business==26.0.3
  client: |
    from facebook_business.adobjects.page import Page
    from facebook_business.api import FacebookAdsApi
    from facebook_business.session import FacebookSession
    session = FacebookSession(access_token="token")
    session.GRAPH, session.requests.params = url, {}
    def page(id):
        return Page(id, api=FacebookAdsApi(session))
check: {reply: {id: "12", name: Acme}, account: Acme}
operations:
  create_post:
    - args: {text: Hello, link: "https://example.com"}
      sends: POST /v26.0/me/feed
      body: {message: Hello, link: "https://example.com"}
      sdk: page("me").create_feed(params=dict(message="Hello", link="https://example.com"))
      reply: {id: 12_1}
    - args: {page_id: "12", text: Hello, link: "https://example.com", image_url: "https://example.com/a.png"}
      sends: POST /v26.0/12/photos
      body: {url: "https://example.com/a.png", caption: "Hello\n\nhttps://example.com"}
      sdk: page("12").create_photo(params=dict(url="https://example.com/a.png", caption="Hello\n\nhttps://example.com"))
      reply: {id: "2", post_id: 12_2}
  fetch_page_posts:
    args: {limit: 1}
    sends: GET /v26.0/me/posts?fields=id,message,created_time,permalink_url,full_picture&limit=1
    sdk: page("me").get_posts(fields="id message created_time permalink_url full_picture".split(), params=dict(limit=1))
    undescribed: [summary]
    reply: {data: [{id: 12_1}], paging: {cursors: {after: b}, next: "https://graph.facebook.com/v26.0/12/posts?after=b"}}
    result: [{id: 12_1}]
    next: {cursor: b}
raw:
  reads: ["GET /v25.0/12_1/comments?fields=message,from", GET /v26.0/me/insights]
  writes: [DELETE /v26.0/12_1, POST /v26.0/12_1/comments]
  refused:
    - GET /v26.0/me/feed?method=post&message=Hi
    - GET /v26.0/me/feed?batch=%5B%5D
    - GET /v26.0/me/feed?access_token=other
    - GET /v26.0/me/accounts
    - GET /v26.0/me?fields=Access_%74oken
    - GET /v26.0/me?fields=accounts
    - GET /v26.0/me/posts?fields=from%7Baccess_token%7D
    - 'POST /v26.0/me/feed {"message": "Hi", "fields": "from{access_token}"}'
    - GET /v26.0/act_1/insights
    - POST /v26.0/15/messages
    - POST /v26.0/17/media_publish
failures:
  - {status: 400, reply: {error: {message: A page access token is required, code: 210}}, says: page access token}
  - {status: 400, reply: {error: {message: Page request limit reached, code: 32}}, retry_after: 60}
