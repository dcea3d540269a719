credential: {token: SECRET, instance_url: "https://acme--dev.sandbox.lightning.force.com/lightning/page/home"}
reference:
  sdk: pypi:simple-salesforce==1.12.10
  client: |
    import requests
    from simple_salesforce import Salesforce
    class ToRecorder(requests.Session):
        def request(self, method, address, **options):
            return super().request(method, url + "/" + address.split("/", 3)[3], **options)
    client = Salesforce(instance="127.0.0.1", session_id="token", version="66.0", session=ToRecorder())
check: {reply: {preferred_username: editor@example.com}, account: editor@example.com}
operations:
  soql_query:
    - args: {soql: "SELECT Id FROM Lead WHERE Title = 'for view'"}
      sends: GET /services/data/v66.0/query/?q=SELECT Id FROM Lead WHERE Title = 'for view'
      sdk: client.query("SELECT Id FROM Lead WHERE Title = 'for view'")
      reply: {totalSize: 2001, done: false, records: [{Id: 00Q1}], nextRecordsUrl: /services/data/v66.0/query/01g-2000}
    - args: {soql: SELECT Id FROM Lead, cursor: /services/data/v66.0/query/01g-2000}
      sends: GET /services/data/v66.0/query/01g-2000
      sdk: client.query_more("01g-2000")
      reply: {totalSize: 2001, done: true, records: [{Id: 00Q2}]}
  create_lead:
    args: {first_name: Sales, last_name: Desk, email: sales@example.com, company: Acme}
    sends: POST /services/data/v66.0/sobjects/Lead/
    body: {FirstName: Sales, LastName: Desk, Email: sales@example.com, Company: Acme}
    sdk: client.Lead.create(dict(FirstName="Sales", LastName="Desk", Email="sales@example.com", Company="Acme"))
    reply: {id: 00Q3, success: true, errors: []}
    result: 00Q3
  update_opportunity:
    args: {opportunity_id: 006A, fields: {StageName: Closed Won, NextStep: null}}
    sends: PATCH /services/data/v66.0/sobjects/Opportunity/006A
    body: {StageName: Closed Won, NextStep: null}
    sdk: client.Opportunity.update("006A", dict(StageName="Closed Won", NextStep=None))
    status: 204
    reply: ""
    result: null
raw:
  reads: [GET /services/data/v60.0/sobjects/Lead/describe, "GET /services/data/v66.0/search?q=FIND+%7BAcme%7D"]
  writes: [DELETE /services/data/v66.0/sobjects/Lead/00Q1, POST /services/data/v66.0/jobs/ingest]
  refused:
    - GET /services/data/v66.0/tooling/executeAnonymous?anonymousBody=x
    - GET /services/data/v66.0/tooling/runTestsSynchronous
    - GET /services/data/v66.0/sobjects/Lead/00Q1?_HttpMethod=DELETE
    - GET /services/data/v66.0/query?q=SELECT+Id+FROM+Lead+FOR+VIEW
    - GET /services/apexrest/anything
    - POST /services/data/v66.0/composite/batch
    - DELETE /services/data/v66.0/sobjects/User/005A/password
failures:
  - {status: 400, reply: [{errorCode: MALFORMED_QUERY, message: unexpected token}], says: MALFORMED_QUERY; unexpected token}
  - {status: 403, reply: [{errorCode: REQUEST_LIMIT_EXCEEDED, message: Limit exceeded.}], retry_after: 60}
