"""The name that a user's visits carry."""

import platform

from revoir.home.settings import Settings
from revoir.home.user import User
from revoir.model.values import Provenance


def own_provenance(user: User, settings: Settings) -> Provenance:
    return Provenance(settings.person or user.name, platform.node())
