"""Proposes rules for a site. Importing this loads numpy and scipy, so do it only when discovery is asked for."""

from revoir.consistency.discovery.candidates import ProposedRule, discover

__all__ = ["ProposedRule", "discover"]
