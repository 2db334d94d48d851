"""Moving browsing in and out of an archive."""
