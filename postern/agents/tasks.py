"""What every worker runs for agents."""

from postern.agents import live  # noqa: F401  It subscribes to changes, and starts the sweep of keys.
