"""Adding to the archive, and keeping what is derived in step."""
