"""Questions about pages, visits and exchanges."""
