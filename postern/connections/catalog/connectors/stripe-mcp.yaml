id: stripe-mcp
name: Stripe (MCP server)
category: Payments
summary: Stripe's own tools for its whole API and its documentation.
kind: mcp
checked_against: A third party's listing of the server's tools, October 2026, read once. No test compares them. The server is closed source.
url: https://mcp.stripe.com
setup:
  - In the Stripe Dashboard, open Developers, API keys, and create a restricted key for an agent. The server is
    reported to refuse secret keys, and restricted keys that are not tagged Agent.
  - Grant only the permissions that the agent needs. One tool, stripe_api_write, makes most changes.
  - Paste the key here.
fields:
  token: {label: Agent key, placeholder: rk_live_…}
auth: {type: bearer}
# With one of these and the public key, anyone can confirm a payment.
withheld: [client_secret]
read_tools:
  - get_balance_summary
  - get_stripe_account_info
  - list_available_accounts_or_orgs
  - search_stripe_documentation
  - stripe_api_details
  - stripe_api_read
  - stripe_api_search
