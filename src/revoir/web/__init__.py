"""The manager: its pages, the viewer and the HTTP API."""
