"""Revoir's own file for moving browsing between archives. docs/reference/formats.md describes it."""
