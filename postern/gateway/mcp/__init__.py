"""The MCP door: Postern as a stateless server of both eras."""
