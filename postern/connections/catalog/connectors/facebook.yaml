id: facebook
name: Facebook
category: Social
summary: Read a Page's posts, and publish text, links and photos to it.
checked_against: Meta's Python SDK, facebook-business.
url: https://graph.facebook.com
setup:
  - Choose Connect with Facebook, allow access to your Page, and name it if you have several. Only that Page's token is kept.
  - Or paste a Page access token with pages_read_engagement and, to post, pages_manage_posts. A person's own token cannot post.
fields:
  token: {label: Page access token, placeholder: EAA…}
auth: {type: bearer}
sign_in:
  provider: facebook
  scopes: {read: [pages_show_list, pages_read_engagement], write: [pages_manage_posts]}
check:
  request: {method: GET, path: /v26.0/me}
  account: name

# The host also serves Ads, Instagram and WhatsApp, and /me/accounts hands out tokens. A post's id is PAGE_POST.
confine:
  - GET /v*.0/me
  - /v*.0/{me,0*,1*,2*,3*,4*,5*,6*,7*,8*,9*}/{feed,posts,published_posts,scheduled_posts,photos}
  - GET /v*.0/me/insights/**
  - /v*.0/{1,2,3,4,5,6,7,8,9}*_*
  - /v*.0/{1,2,3,4,5,6,7,8,9}*_*/{comments,likes,reactions,attachments,insights}
reads: [GET /**]
refuse:
  # These answer with a token. A plain connection to this host inherits the refusal.
  requests: ["/**/{accounts,owned_pages,client_pages,assigned_pages,access_token,access_tokens,page_access_token}"]
  parameters: [method, batch, access_token, oauth_token, ids]
  values: {fields: token|accounts|owned_pages|client_pages|assigned_pages}
errors:
  message: [error.message, error.error_user_msg]
  rate_limits: [{path: error.code, is: [4, 17, 32, 613, 80001]}]

shared:
  - &page {type: string, default: me, pattern: "^(me|[0-9]+)$", description: "The credential's own Page, unless given."}

operations:
  create_post:
    summary: Publish a post on a Page. It needs text, a link or an image.
    access: write
    args:
      text: {type: string, minLength: 1}
      image_url: {type: string, pattern: "^https?://", description: Facebook fetches it.}
      link: {type: string, minLength: 1, description: "Shown as a preview; with an image, after the text."}
      page_id: *page
    steps:
      - if: "{arg.image_url}"
        request:
          method: POST
          path: /v26.0/{arg.page_id}/photos
          form:
            url: "{arg.image_url}"
            caption: {$join: ["{arg.text}", "{arg.link}"], $with: "\n\n"}
      - if: {$first: ["{arg.text}", "{arg.link}"]}
        unless: "{arg.image_url}"
        request: {method: POST, path: "/v26.0/{arg.page_id}/feed", form: {message: "{arg.text}", link: "{arg.link}"}}
  fetch_page_posts:
    summary: List a Page's posts, newest first.
    access: read
    args:
      page_id: *page
      limit: {type: integer, minimum: 1, maximum: 100, default: 25}
      cursor: {type: string, description: "From the previous page's `next`."}
    request:
      method: GET
      path: /v26.0/{arg.page_id}/posts
      query: {fields: "id,message,created_time,permalink_url,full_picture", limit: "{arg.limit}", after: "{arg.cursor}"}
    result: data
    page: {argument: cursor, path: paging.cursors.after, while: paging.next}
