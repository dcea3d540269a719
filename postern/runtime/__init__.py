"""The worker's event loop, the embedded broker and the supervisor."""
