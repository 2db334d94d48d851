"""Answering from the archive. Nothing here reaches an origin."""
