"""The whole library. The manager uses all of it but the topic that hosts a manager."""

from revoir.api.library import Library
from revoir.hosting.hosts import Hosting


class Revoir(Library, Hosting):
    """One user's archive, as `revoir.open()` gives it."""
