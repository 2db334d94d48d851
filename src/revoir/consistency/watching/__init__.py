"""Checking rules in the background: what is news, since when, and the alerts that say so."""
