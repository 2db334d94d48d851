"""Stored pages over HTTP: the viewer, Memento and CDX."""
