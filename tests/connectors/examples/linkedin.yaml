credential: {token: SECRET}
reference:
  sdk: pypi:linkedin-api-client==0.3.0
  client: |
    from functools import partial
    from linkedin_api.clients.restli.client import RestliClient
    from linkedin_api.common import constants
    constants.VERSIONED_BASE_URL, constants.NON_VERSIONED_BASE_URL = url + "/rest", url + "/v2"
    client, signed = RestliClient(), dict(access_token="token", version_string="202610")
    find = partial(client.finder, **signed)
    def post(**fields):
        fixed = dict(visibility="PUBLIC", distribution=dict(feedDistribution="MAIN_FEED"), lifecycleState="PUBLISHED")
        client.create(resource_path="/posts", entity=fixed | fields, **signed)
check: {reply: {name: Editor}, account: Editor}
shared:
  - &me {sends: GET /v2/userinfo, sdk: 'client.get(resource_path="/userinfo", access_token="token")', reply: {sub: a1}}
  - &post {visibility: PUBLIC, distribution: {feedDistribution: MAIN_FEED}, lifecycleState: PUBLISHED}
  - &made {sends: POST /rest/posts, status: 201, headers: {x-restli-id: "urn:li:share:9"}, reply: ""}
operations:
  fetch_posts:
    - args: {org_id: "urn:li:organization:7", since: "1970-01-01T00:00:02Z"}
      sends: GET /rest/posts?q=author&author=urn:li:organization:7&sortBy=CREATED&count=20&start=0
      sdk: find(resource_path="/posts", finder_name="author", query_params=dict(author="urn:li:organization:7", sortBy="CREATED", count=20, start=0))
      reply: {elements: [{id: new, createdAt: 2000}, {id: old, createdAt: 1999}], paging: {total: 50}}
      result: [{id: new, createdAt: 2000}]
    - args: {limit: 1}
      steps:
        - *me
        - sends: GET /rest/posts?q=author&author=urn:li:person:a1&sortBy=CREATED&count=1&start=0
          sdk: find(resource_path="/posts", finder_name="author", query_params=dict(author="urn:li:person:a1", sortBy="CREATED", count=1, start=0))
          reply: {elements: [{id: old, createdAt: 1999}], paging: {total: 50}}
      result: [{id: old, createdAt: 1999}]
      next: {start: 1}
  create_post:
    - args: {text: "Sales (EU) #growth", org_id: 7, report: {Revenue: 12}}
      <<: *made
      sent_headers: {linkedin-version: "202610", x-restli-protocol-version: 2.0.0}
      body: {<<: *post, author: "urn:li:organization:7", commentary: "Sales \\(EU\\) #growth\n\nRevenue: 12"}
      sdk: 'post(author="urn:li:organization:7", commentary="Sales \\(EU\\) #growth\n\nRevenue: 12")'
      result: urn:li:share:9
    - args: {text: Chart, image_base64: R0lGODlh, image_alt: A chart}
      steps:
        - *me
        - sends: POST /rest/images?action=initializeUpload
          body: {initializeUploadRequest: {owner: "urn:li:person:a1"}}
          sdk: client.action(resource_path="/images", action_name="initializeUpload", action_params=dict(initializeUploadRequest=dict(owner="urn:li:person:a1")), **signed)
          reply: {value: {uploadUrl: "RECORDER/dms-uploads/i1/0?ut=x", image: "urn:li:image:i1"}}
        - {sends: "PUT /dms-uploads/i1/0?ut=x", body: GIF89a, status: 201, reply: "", unchecked: The client does not upload.}
        - <<: *made
          body: {<<: *post, author: "urn:li:person:a1", commentary: Chart, content: {media: {id: "urn:li:image:i1", altText: A chart}}}
          sdk: post(author="urn:li:person:a1", commentary="Chart", content=dict(media=dict(id="urn:li:image:i1", altText="A chart")))
      result: urn:li:share:9
  list_organizations:
    sends: GET /rest/organizationAcls?q=roleAssignee&state=APPROVED&count=100&start=0
    sdk: find(resource_path="/organizationAcls", finder_name="roleAssignee", query_params=dict(state="APPROVED", count=100, start=0))
    reply: {elements: [{organization: "urn:li:organization:7", role: ADMINISTRATOR, state: APPROVED}], paging: {total: 1}}
    result: [{organization: "urn:li:organization:7", role: ADMINISTRATOR}]
raw:
  reads: [GET /rest/organizations/7]
  writes: [DELETE /rest/posts/urn%3Ali%3Ashare%3A9, "POST /rest/images?action=initializeUpload"]
  refused: ["GET /v2/me?oauth2_access_token=other", "POST /rest/posts?X-HTTP-Method-Override=DELETE", POST /oauth/v2/accessToken]
failures:
  - {status: 403, reply: {message: Not enough permissions}, says: approved apps}
  - {status: 429, reply: {message: Daily limit reached}, retry_after: 60}
