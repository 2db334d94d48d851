"""The whole library. The manager uses all of it but the topic that hosts a manager."""

from revoir.api.arguments import checking_arguments
from revoir.api.library import Library
from revoir.hosting.extension.installing import ExtensionSetup
from revoir.hosting.hosts import Hosting


@checking_arguments
class Revoir(Library, Hosting, ExtensionSetup):
    """One user's archive, as `revoir.open()` gives it."""
