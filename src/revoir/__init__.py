"""Revoir: every page you view, offline, exactly as it was."""
