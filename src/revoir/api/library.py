"""All topics in one object."""

from revoir.api.base import Topic


class Library(Topic):
    """One user's archive, as `revoir.open()` gives it."""
