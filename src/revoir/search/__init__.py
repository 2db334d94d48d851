"""Full-text search: the text of stored bodies, indexing it, and finding pages by it."""
