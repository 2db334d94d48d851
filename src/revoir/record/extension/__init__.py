"""Turns what the extension reports from the user's own browser into visits. Its other half is in hosting/extension."""
