"""The one process of a home that writes to its archives and does all background work. Start with `server.py`."""
