"""The way in: from a live browser, through the privacy filter, to the archive."""
