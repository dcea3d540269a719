credential: {token: SECRET, realm_id: " 9130 "}
reference:
  sdk: pypi:python-quickbooks==0.9.12
  client: |
    import requests
    from quickbooks import QuickBooks
    from quickbooks.objects import Bill, Vendor, VendorCredit
    client = QuickBooks(company_id="9130", minorversion=75)
    client.api_url_v3 = url + "/v3"
    client.session = requests.Session()
    client.session.access_token = "token"
check: {reply: {CompanyInfo: {CompanyName: Acme}}, account: Acme}
operations:
  list_bills:
    sends: POST /v3/company/9130/query?minorversion=75
    body: SELECT * FROM Bill STARTPOSITION 1 MAXRESULTS 100
    sdk: Bill.all(start_position=1, qb=client)
    reply: {QueryResponse: {Bill: [{Id: "7", Balance: 12.5}]}}
    result: [{Id: "7", Balance: 12.5}]
    next: {start: 2}
  list_vendors:
    args: {start: 101}
    sends: POST /v3/company/9130/query?minorversion=75
    body: SELECT * FROM Vendor STARTPOSITION 101 MAXRESULTS 100
    sdk: Vendor.all(start_position=101, qb=client)
    reply: {QueryResponse: {}}
    result: []
  list_vendor_credits:
    args: {limit: 5}
    sends: POST /v3/company/9130/query?minorversion=75
    body: SELECT * FROM VendorCredit STARTPOSITION 1 MAXRESULTS 5
    sdk: VendorCredit.all(start_position=1, max_results=5, qb=client)
    reply: {QueryResponse: {}}
    result: []
  get_bill:
    args: {bill_id: 7}
    sends: GET /v3/company/9130/bill/7?minorversion=75
    sdk: Bill.get(7, qb=client)
    reply: {Bill: {Id: "7"}}
    result: {Id: "7"}
  create_vendor:
    args: {name: Paper Co, email: sales@example.com}
    sends: POST /v3/company/9130/vendor?minorversion=75
    body: {DisplayName: Paper Co, PrimaryEmailAddr: {Address: sales@example.com}}
    sdk: |
      vendor = Vendor.from_json({"DisplayName": "Paper Co", "PrimaryEmailAddr": {"Address": "sales@example.com"}})
      defaults = vars(Vendor())  # The client would send them all.
      vendor.__dict__ = {name: value for name, value in vars(vendor).items() if value != defaults[name]}
      vendor.Id = None
      vendor.save(qb=client)
    reply: {Vendor: {Id: "3"}}
    result: "3"
raw:
  reads: ["GET /query?query=select+*+from+Bill", GET /reports/ProfitAndLoss, GET /invoice/1/pdf]
  writes: ["POST /bill?operation=delete", GET /invoice/1/send]
  refused: [POST /batch, GET /%2E%2E/1234/bill/7, "GET /bill/7?access_token=other"]
failures:
  - {reply: {Fault: {Error: [{Message: Error parsing query, Detail: Bad token}]}}, says: Error parsing query; Bad token}
  - {status: 429, retry_after: 60}
