"""The vocabulary as values, and pure functions on them."""
