"""What a user has on disk beside the archive: folders, settings, token and status."""
