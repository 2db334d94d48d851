"""Totals and breakdowns of browsing and of space."""
