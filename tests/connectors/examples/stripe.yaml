credential: {token: SECRET}
reference:
  sdk: pypi:stripe==17.2.0
  client: |
    import stripe
    client = stripe.StripeClient("key", base_addresses={"api": url}, max_network_retries=0).v1
check: {reply: {id: acct_1, settings: {dashboard: {display_name: Acme}}}, account: "Acme, acct_1"}
operations:
  list_customers:
    args: {email: billing@example.com, limit: 1}
    sends: GET /v1/customers?email=billing@example.com&limit=1
    sdk: client.customers.list(dict(email="billing@example.com", limit=1))
    reply: {data: [{id: cus_1, object: customer}], has_more: true}
    result: [{id: cus_1}]
    next: {cursor: cus_1}
  search_customers:
    args: {query: acme, cursor: p1}
    sends: GET /v1/customers/search?query=name~"acme" OR email~"acme"&page=p1
    sdk: client.customers.search(dict(query='name~"acme" OR email~"acme"', page="p1"))
    reply: {data: [{id: cus_1}], has_more: true, next_page: p2}
    result: [{id: cus_1}]
    next: {cursor: p2}
  get_customer: {args: {customer: cus_1}, sends: GET /v1/customers/cus_1, sdk: client.customers.retrieve("cus_1"), reply: {id: cus_1}}
  list_invoices:
    args: {status: open, limit: 5, customer: cus_1, cursor: in_0}
    sends: GET /v1/invoices?status=open&limit=5&customer=cus_1&starting_after=in_0
    sdk: client.invoices.list(dict(status="open", limit=5, customer="cus_1", starting_after="in_0"))
    reply: {data: [{id: in_1, object: invoice}], has_more: false}
    result: [{id: in_1, object: invoice}]
  get_invoice:
    args: {invoice_id: in_1}
    sends: GET /v1/invoices/in_1
    sdk: client.invoices.retrieve("in_1")
    reply: {id: in_1, lines: {data: [{id: il_1, amount: 500}], has_more: false}}
    result: {id: in_1, lines: [{amount: 500}], more_lines: false}
  list_charges:
    args: {since: 1700000000}
    sends: GET /v1/charges?created[gte]=1700000000
    sdk: client.charges.list(dict(created=dict(gte=1700000000)))
    reply: {data: [{id: ch_1, source: {}}]}
    result: [{id: ch_1}]
  get_charge: {args: {charge_id: ch_1}, sends: GET /v1/charges/ch_1, sdk: client.charges.retrieve("ch_1"), reply: {id: ch_1}}
  list_subscriptions:
    args: {status: all}
    sends: GET /v1/subscriptions?status=all
    sdk: client.subscriptions.list(dict(status="all"))
    reply: {data: [{id: sub_1, items: {data: [{price: {id: price_1, recurring: {interval: month}}}]}}]}
    result: [{id: sub_1, items: [{price: price_1, interval: month}]}]
  get_balance: {sends: GET /v1/balance, sdk: client.balance.retrieve(), reply: {available: [{amount: 5}]}}
  create_customer:
    args: {email: billing+eu@example.com, name: A & B, metadata: {plan: pro}}
    sends: POST /v1/customers
    body: {email: billing+eu@example.com, name: A & B, "metadata[plan]": pro}
    sdk: client.customers.create(dict(email="billing+eu@example.com", name="A & B", metadata=dict(plan="pro")))
    reply: {id: cus_1}
  update_customer:
    # An empty `metadata=` would erase all of it.
    args: {customer: cus_1, phone: "+15555550100", metadata: {}}
    sends: POST /v1/customers/cus_1
    body: {phone: "+15555550100"}
    sdk: client.customers.update("cus_1", dict(phone="+15555550100"))
    reply: {id: cus_1}
  create_invoice:
    args: {customer: cus_1, currency: usd}
    sends: POST /v1/invoices
    body: {customer: cus_1, currency: usd, collection_method: send_invoice, days_until_due: "30", auto_advance: "false"}
    sdk: client.invoices.create(dict(customer="cus_1", currency="usd", collection_method="send_invoice", days_until_due=30, auto_advance=False))
    reply: {id: in_1}
  add_invoice_item:
    args: {customer: cus_1, invoice_id: in_1, amount: 500, currency: usd, description: Setup}
    sends: POST /v1/invoiceitems
    body: {customer: cus_1, invoice: in_1, amount: "500", currency: usd, description: Setup}
    sdk: client.invoice_items.create(dict(customer="cus_1", invoice="in_1", amount=500, currency="usd", description="Setup"))
    reply: {id: ii_1}
    result: ii_1
  send_invoice: {args: {invoice_id: in_1}, sends: POST /v1/invoices/in_1/send, sdk: client.invoices.send_invoice("in_1"), reply: {id: in_1}}
  create_refund:
    args: {charge_id: ch_1, amount: 500, reason: duplicate}
    sends: POST /v1/refunds
    body: {charge: ch_1, amount: "500", reason: duplicate}
    sdk: client.refunds.create(dict(charge="ch_1", amount=500, reason="duplicate"))
    reply: {id: re_1}
  cancel_subscription:
    args: {subscription_id: sub_1}
    sends: POST /v1/subscriptions/sub_1
    body: {cancel_at_period_end: "true"}
    sdk: client.subscriptions.update("sub_1", dict(cancel_at_period_end=True))
    reply: {id: sub_1}
raw:
  reads: [GET /v1/prices, POST /v1/invoices/create_preview]
  writes: [POST /v1/payouts, DELETE /v1/subscriptions/sub_1, "GET /v1/issuing/cards/ic_1?expand[]=number"]
  refused:
    - GET /v1/apps/secrets/find?name=x&expand[]=payload
    - GET /v2/core/event_destinations/ed_1?include=webhook_endpoint.signing_secret
    - POST /v1/ephemeral_keys
    - POST /v1/webhook_endpoints
    - GET /v1/balance?key=other
failures:
  - {status: 404, reply: {error: {message: No such customer, code: resource_missing}}, says: No such customer}
  - {status: 429, reply: {error: {code: rate_limit}}, retry_after: 60}
