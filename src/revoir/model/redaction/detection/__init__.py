"""Telling a secret by its name, its shape or the text around it."""
