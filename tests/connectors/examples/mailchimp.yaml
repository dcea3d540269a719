credential: {token: "SECRET-us21\n"}
reference:
  sdk: pypi:mailchimp-marketing==3.0.80
  client: |
    import mailchimp_marketing
    client = mailchimp_marketing.Client({"access_token": "token", "server": "us21"})
    client.api_client.host = url
check: {reply: {account_name: Acme}, account: Acme}
operations:
  add_subscriber:
    args: {audience_id: a1, email: sales@example.com}
    sends: POST /3.0/lists/a1/members
    body: {email_address: sales@example.com, status: subscribed}
    sdk: client.lists.add_list_member("a1", dict(email_address="sales@example.com", status="subscribed"))
    reply: {id: m1, status: subscribed}
  send_campaign:
    args: {campaign_id: c1}
    sends: POST /3.0/campaigns/c1/actions/send
    sdk: client.campaigns.send("c1")
    status: 204
    reply: ""
    result: null
  list_audiences:
    args: {limit: 1}
    sends: GET /3.0/lists?count=1&offset=0
    sdk: client.lists.get_all_lists(count=1, offset=0)
    reply: {lists: [{id: a1, name: News, stats: {member_count: 9}}], total_items: 2}
    result: [{id: a1, name: News, members: 9}]
    next: {offset: 1}
  list_campaigns:
    args: {status: save}
    sends: GET /3.0/campaigns?status=save&sort_field=create_time&sort_dir=DESC&count=50&offset=0
    sdk: client.campaigns.list(status="save", sort_field="create_time", sort_dir="DESC", count=50, offset=0)
    reply: {campaigns: [{id: c1, settings: {title: March}}], total_items: 1}
    result: [{id: c1, title: March}]
raw:
  reads: [GET /reports, GET /lists/a1/members]
  writes: [DELETE /lists/a1, GET /account-exports/1]
  refused: [POST /batches, "GET /lists?apikey=other", "POST /lists/a1?X-HTTP-Method-Override=DELETE"]
failures:
  - {status: 400, reply: {title: Member Exists, detail: Already a list member.}, says: Member Exists; Already a list member}
  - {status: 429, retry_after: 60}
