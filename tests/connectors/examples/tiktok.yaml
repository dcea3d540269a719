credential: {token: SECRET}
check: {reply: {data: {user: {display_name: Acme}}, error: {code: ok, message: ""}}, account: Acme}
operations:
  create_post:
    args: {video_url: "https://example.com/a.mp4", text: Hello}
    sends: POST /v2/post/publish/video/init/
    body:
      post_info: {title: Hello, privacy_level: SELF_ONLY}
      source_info: {source: PULL_FROM_URL, video_url: "https://example.com/a.mp4"}
    reply: {data: {publish_id: p1}, error: {code: ok, message: ""}}
    result: {publish_id: p1}
  fetch_videos:
    args: {limit: 1}
    sends: POST /v2/video/list/?fields=id,title,create_time,share_url,view_count,like_count,comment_count,share_count
    body: {max_count: 1}
    reply: {data: {videos: [{id: v1}], cursor: 1798000000000, has_more: true}}
    result: [{id: v1}]
    next: {cursor: 1798000000000}
  get_post_status:
    args: {publish_id: p1}
    sends: POST /v2/post/publish/status/fetch/
    body: {publish_id: p1}
    reply: {data: {status: PUBLISH_COMPLETE}}
    result: {status: PUBLISH_COMPLETE}
  get_creator_info:
    sends: POST /v2/post/publish/creator_info/query/
    reply: {data: {privacy_level_options: [SELF_ONLY]}}
    result: {privacy_level_options: [SELF_ONLY]}
raw:
  reads: ["POST /v2/video/query/ {}"]
  writes: [POST /v2/post/publish/inbox/video/init/, POST /v2/post/publish/content/init/]
  refused: [POST /v2/oauth/revoke/]
failures:
  - {reply: {error: {code: spam_risk_too_many_posts, message: ""}}, says: spam_risk_too_many_posts}
  - {status: 403, reply: {error: {code: url_ownership_unverified, message: See the rules.}}, says: has verified}
  - {status: 429, reply: {error: {code: rate_limit_exceeded}}, retry_after: 60}
