"""The manager's views for settings, status, removal, import and export."""
