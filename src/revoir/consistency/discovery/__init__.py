"""Proposes rules for a site. Start with `candidates`, which loads numpy and scipy: import it only when needed."""
