"""The `postern` commands, and beside them what they are made of."""
