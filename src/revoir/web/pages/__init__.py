"""The manager's views for finding and reading."""
