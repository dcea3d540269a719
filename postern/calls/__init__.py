"""The path of a call, approvals, the record and notifications."""
