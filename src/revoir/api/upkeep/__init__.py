"""Looking after an archive: deleting from it, checking it, its settings and its users."""
