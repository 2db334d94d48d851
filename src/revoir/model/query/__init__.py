"""The two languages that select pages: filters, and search queries."""
