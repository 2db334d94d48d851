"""The way out: the resolver and what is built on it."""
