"""A tab's requests and their bodies."""
