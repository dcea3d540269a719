"""The agent specification, versions, keys and Cedar policy."""
