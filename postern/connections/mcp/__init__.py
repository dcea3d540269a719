"""MCP servers as connections: the client, and the pinned definitions of their tools."""
