"""All topics in one object."""

from revoir.api.replaying import Replaying
from revoir.api.saving import Saving
from revoir.api.service import ServiceControl
from revoir.api.transfer import Transfer


class Library(Replaying, Saving, ServiceControl, Transfer):
    """One user's archive, as `revoir.open()` gives it."""
