id: tiktok
name: TikTok
category: Social
summary: List an account's videos, and post videos from a URL.
url: https://open.tiktokapis.com
setup:
  - Choose Connect with TikTok. A pasted access token lasts only a day.
  - To post, add the Content Posting API to the app with Direct Post on, and verify the domain that serves your videos.
  - Until TikTok has audited the app, it can post only private videos to a private account.
fields:
  token: {label: Access token}
auth: {type: bearer}
sign_in: {provider: tiktok, scopes: {read: [video.list], write: [video.publish]}}
check:
  request: {method: GET, path: /v2/user/info/, query: {fields: display_name}}
  account: data.user.display_name

reads:
  - GET /v2/user/info
  - POST /v2/video/{list,query}
  - POST /v2/post/publish/{creator_info/query,status/fetch}
refuse:
  requests: [/v2/oauth/**]
  parameters: [access_token]
errors:
  # Every answer has an `error`. A success has the code `ok` and no message.
  when:
    - {path: error.message}
    - {path: error.code, is: [spam_risk_too_many_posts, spam_risk_user_banned_from_posting, reached_active_user_cap]}
  message: [error.code, error.message]
  hints:
    url_ownership_unverified: The video must be on a domain that the TikTok app has verified.
    privacy_level_option_mismatch: get_creator_info lists the levels that this account may use.

operations:
  create_post:
    summary: Start posting a video. Returns a publish_id; get_post_status tells whether TikTok took it.
    access: write
    args:
      video_url: {type: string, pattern: "^https://", description: On a domain that the TikTok app has verified.}
      text: {type: string, maxLength: 2200, description: The caption.}
      privacy_level:
        type: string
        enum: [SELF_ONLY, MUTUAL_FOLLOW_FRIENDS, FOLLOWER_OF_CREATOR, PUBLIC_TO_EVERYONE]
        default: SELF_ONLY
    required: [video_url]
    request:
      method: POST
      path: /v2/post/publish/video/init/
      json:
        post_info: {title: "{arg.text}", privacy_level: "{arg.privacy_level}"}
        source_info: {source: PULL_FROM_URL, video_url: "{arg.video_url}"}
    result: data
  fetch_videos:
    summary: List the account's public videos, newest first.
    access: read
    args:
      limit: {type: integer, minimum: 1, maximum: 20, default: 20}
      cursor: {type: integer, description: "From the previous page's `next`."}
    request:
      method: POST
      path: /v2/video/list/
      query: {fields: "id,title,create_time,share_url,view_count,like_count,comment_count,share_count"}
      json: {max_count: "{arg.limit}", cursor: "{arg.cursor}"}
    result: data.videos
    page: {argument: cursor, path: data.cursor, while: data.has_more}
  get_post_status:
    summary: Tell whether a post is still being fetched, is published, or has failed and why.
    access: read
    args:
      publish_id: {type: string}
    required: [publish_id]
    request: {method: POST, path: /v2/post/publish/status/fetch/, json: {publish_id: "{arg.publish_id}"}}
    result: data
  get_creator_info:
    summary: Read the privacy levels and the longest video that the account may post.
    access: read
    request: {method: POST, path: /v2/post/publish/creator_info/query/, json: {}}
    result: data
