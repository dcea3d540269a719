"""The REST API: one router for each subject, gathered in `routes`."""
