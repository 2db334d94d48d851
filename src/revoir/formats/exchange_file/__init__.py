"""Revoir's own file for moving browsing between archives. docs/exchange-file.md describes it."""
