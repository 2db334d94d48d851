"""Finding, launching and talking to Chromium. Knows nothing of archives."""
