"""Turning what is relayed into visits and exchanges."""
