credential: {token: SECRET}
reference:
  sdk: pypi:facebook-business==26.0.3
  client: |
    from facebook_business.adobjects.iguser import IGUser
    from facebook_business.adobjects.page import Page
    from facebook_business.api import FacebookAdsApi
    from facebook_business.session import FacebookSession
    session = FacebookSession(access_token="token")
    session.GRAPH, session.requests.params = url, {}
    page, account = Page("me", api=FacebookAdsApi(session)), IGUser("178", api=FacebookAdsApi(session))
check: {reply: {id: "12", name: Acme}, account: Acme}
shared:
  - &linked
    sends: GET /v26.0/me/?fields=instagram_business_account
    sdk: page.api_get(fields=["instagram_business_account"])
    reply: {id: "12", instagram_business_account: {id: "178"}}
  - &publish
    sends: POST /v26.0/178/media_publish
    body: {creation_id: "179"}
    sdk: account.create_media_publish(params=dict(creation_id=179))
    reply: {id: "180"}
operations:
  create_post:
    args: {image_url: "https://example.com/a.jpg", text: Hello}
    steps:
      - *linked
      - sends: POST /v26.0/178/media
        body: {image_url: "https://example.com/a.jpg", caption: Hello}
        sdk: account.create_media(params=dict(image_url="https://example.com/a.jpg", caption="Hello"))
        reply: {id: "179"}
      - *publish
    result: "180"
  publish_container:
    args: {container_id: "179", ig_account_id: "178"}
    steps: [*publish]
    result: "180"
  fetch_media:
    args: {ig_account_id: "178", cursor: a}
    sends: GET /v26.0/178/media?fields=id,caption,media_type,permalink,timestamp,like_count,comments_count&limit=25&after=a
    sdk: account.get_media(fields="id caption media_type permalink timestamp like_count comments_count".split(), params=dict(limit=25, after="a"))
    undescribed: [summary]
    reply: {data: [{id: "180"}], paging: {cursors: {after: b}}}
    result: [{id: "180"}]
raw:
  reads: ["GET /v26.0/179?fields=status_code", GET /v26.0/180/comments]
  writes: [POST /v26.0/178/media]
  refused: ["GET /v26.0/178/media?method=post", GET /v26.0/me/accounts, "GET /v26.0/me?fields=access_token",
    POST /v26.0/me/feed, POST /v26.0/15/messages, "GET /v26.0/me?ids=12"]
failures:
  - {status: 400, reply: {error: {message: Unsupported get request, code: 100}}, says: Unsupported get request}
  - {status: 403, reply: {error: {message: Application request limit reached, code: 4}}, retry_after: 60}
