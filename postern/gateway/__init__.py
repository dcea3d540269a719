"""What agents talk to: the doors and the listener."""
