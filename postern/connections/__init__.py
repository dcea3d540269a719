"""The catalog, credentials, secret stores and the one way out to the network."""
