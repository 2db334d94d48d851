"""Keeping secrets out of what is stored."""
