credential: {token: SECRET, tenant_id: 45e4708e-d862-4111-ab3a-dd8cd03913e1}
reference: {openapi: specs/xero-accounting.yaml.gz}
check: {reply: {Organisations: [{Name: Acme}]}, account: Acme}
operations:
  list_bills:
    args: {status: AUTHORISED}
    sends: GET /api.xro/2.0/Invoices?where=Type=="ACCPAY"&Statuses=AUTHORISED&order=Date DESC&page=1
    sent_headers: {xero-tenant-id: 45e4708e-d862-4111-ab3a-dd8cd03913e1, accept: application/json}
    reply: {pagination: {pageCount: 2}, Invoices: [{InvoiceID: b1, AmountDue: 5, Contact: {Name: Paper Co, Phones: []}}]}
    result: [{InvoiceID: b1, AmountDue: 5, Contact: {Name: Paper Co}}]
    next: {page: 2}
  list_vendors:
    args: {page: 2}
    sends: GET /api.xro/2.0/Contacts?where=IsSupplier==true&page=2
    reply: {pagination: {pageCount: 2}, Contacts: [{ContactID: c1, Name: Paper Co}]}
    result: [{ContactID: c1, Name: Paper Co}]
  get_bill:
    args: {bill_id: b1}
    sends: GET /api.xro/2.0/Invoices/b1
    reply: {Invoices: [{InvoiceID: b1}]}
    result: {InvoiceID: b1}
  list_vendor_credits:
    sends: GET /api.xro/2.0/CreditNotes?where=Type=="ACCPAYCREDIT"&page=1
    reply: {CreditNotes: []}
    result: []
  create_vendor:
    args: {name: Paper Co, email: sales@example.com}
    sends: PUT /api.xro/2.0/Contacts
    body: {Contacts: [{Name: Paper Co, EmailAddress: sales@example.com}]}
    reply: {Contacts: [{ContactID: c1, HasValidationErrors: false}]}
    result: c1
raw:
  reads: [GET /Accounts, GET /Reports/BalanceSheet]
  writes: [POST /Invoices/b1/Email, GET /Invoices/b1/OnlineInvoice, GET /invoices/b1/onlineinvoice]
  refused: ["GET /Invoices?xero-tenant-id=other"]
failures:
  - {status: 400, reply: {Message: Invalid, Elements: [{ValidationErrors: [{Message: Name taken}]}]}, says: Name taken}
  - {status: 429, headers: {Retry-After: "12"}, retry_after: 12}
