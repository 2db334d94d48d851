"""Taking sites and pages out of a Chromium profile's files, while the browser is closed.

The browser's own ways of deleting leave the bytes in logs and free pages, so each store is written anew.
"""
