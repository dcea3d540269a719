id: web
name: Web browsing
category: Web
summary: Read pages on the public web.
kind: web
setup:
  - No account or key is needed.
  - The agent reaches public addresses only. To keep it to certain sites, add a rule about `resource.host`.
auth: {type: none}
