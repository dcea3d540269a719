id: instagram
name: Instagram
category: Social
summary: List a professional account's posts, and publish photos.
checked_against: Meta's Python SDK, facebook-business.
url: https://graph.facebook.com
setup:
  - The Instagram account must be a business or creator account that is linked to a Facebook Page.
  - Choose Connect with Facebook, allow access to the Page and the account, and name the Page if you have several.
  - Or paste that Page's access token, with instagram_basic, pages_read_engagement and, to post, instagram_content_publish.
fields:
  token: {label: Page access token, placeholder: EAA…}
  ig_account_id:
    label: Instagram account ID
    secret: false
    optional: true
    pattern: "[0-9]+"
    placeholder: "17841400000000001"
    help: Only with a token that is not a Page's, such as a system user's.
auth: {type: bearer}
sign_in:
  provider: facebook
  scopes: {read: [instagram_basic, pages_show_list, pages_read_engagement], write: [instagram_content_publish]}
check:
  request: {method: GET, path: /v26.0/me}
  account: name

# The host also serves Pages, Ads and WhatsApp, and /me/accounts hands out tokens.
confine:
  - GET /v*.0/{me,17*,18*}
  - /v*.0/*/{media,media_publish}
  - GET /v*.0/*/{content_publishing_limit,stories,tags}
  - GET /v*.0/{17,18}*/{children,comments,replies,insights}
reads: [GET /**]
not_reads: [/*/*/media_publish]
refuse:
  parameters: [method, batch, access_token, oauth_token, ids]
  values: {fields: token|accounts|owned_pages|client_pages|assigned_pages}
errors:
  message: [error.message, error.error_user_msg]
  rate_limits: [{path: error.code, is: [4, 17, 32, 613, 80002]}]
  hints:
    Media ID is not available: Instagram is still reading the image. In a minute, call publish_container with the container's id.

shared:
  - &account {type: string, default: "{field.ig_account_id}", description: "The one linked to the credential's Page, unless given."}
  - &linked
    name: page
    lookup: true
    unless: "{arg.ig_account_id}"
    request: {method: GET, path: /v26.0/me/, query: {fields: instagram_business_account}}
  - &prepare {method: POST, form: {image_url: "{arg.image_url}", caption: "{arg.text}"}}
  - &list
    method: GET
    query:
      fields: id,caption,media_type,permalink,timestamp,like_count,comments_count
      limit: "{arg.limit}"
      after: "{arg.cursor}"
  # Each request has two forms: for the account that was given, and for the one that was looked up.
  - &given {if: "{arg.ig_account_id}"}
  - &found {unless: "{arg.ig_account_id}"}
  - &publish_given {method: POST, path: "/v26.0/{arg.ig_account_id}/media_publish"}
  - &publish_found {method: POST, path: "/v26.0/{step.page.instagram_business_account.id}/media_publish"}
  - &prepared prepared the photo, which is not yet published

operations:
  create_post:
    summary: Publish a photo. Returns the post's id.
    access: write
    args:
      image_url: {type: string, pattern: "^https?://", description: A JPEG that Instagram can fetch.}
      text: {type: string, maxLength: 2200, description: The caption.}
      ig_account_id: *account
    required: [image_url]
    steps:
      - *linked
      - <<: *given
        name: container
        summary: *prepared
        request: {<<: *prepare, path: "/v26.0/{arg.ig_account_id}/media"}
      - <<: *given
        request: {<<: *publish_given, form: {creation_id: "{step.container.id}"}}
      - <<: *found
        name: linked_container
        summary: *prepared
        request: {<<: *prepare, path: "/v26.0/{step.page.instagram_business_account.id}/media"}
      - <<: *found
        request: {<<: *publish_found, form: {creation_id: "{step.linked_container.id}"}}
    result: id
  publish_container:
    summary: Publish a photo that create_post prepared but could not publish. Returns the post's id.
    access: write
    args:
      container_id: {type: string, description: From `made` in create_post's error.}
      ig_account_id: *account
    required: [container_id]
    steps:
      - *linked
      - {<<: *given, request: {<<: *publish_given, form: {creation_id: "{arg.container_id}"}}}
      - {<<: *found, request: {<<: *publish_found, form: {creation_id: "{arg.container_id}"}}}
    result: id
  fetch_media:
    summary: List the account's posts, newest first.
    access: read
    args:
      ig_account_id: *account
      limit: {type: integer, minimum: 1, maximum: 100, default: 25}
      cursor: {type: string, description: "From the previous page's `next`."}
    steps:
      - *linked
      - {<<: *given, request: {<<: *list, path: "/v26.0/{arg.ig_account_id}/media"}}
      - {<<: *found, request: {<<: *list, path: "/v26.0/{step.page.instagram_business_account.id}/media"}}
    result: data
    page: {argument: cursor, path: paging.cursors.after, while: paging.next}
