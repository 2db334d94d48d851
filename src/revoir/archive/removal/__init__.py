"""Purging, thinning and forgetting."""
