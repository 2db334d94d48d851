"""Where wrappers and rules get their pages: files, live sites and the archive."""
