"""The console's pages: one module for each subject, gathered in `urls`."""
