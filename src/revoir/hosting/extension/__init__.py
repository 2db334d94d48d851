"""The extension for the user's own browser: its files, its set-up, and the host that the browser starts for it."""
