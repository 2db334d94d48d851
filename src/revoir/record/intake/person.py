"""The name that a user's visits carry."""

import platform

from revoir.archive.archive import Archive
from revoir.archive.read.copies import rename_person
from revoir.home.settings import Edit, Settings, checked
from revoir.home.user import User
from revoir.model.values import Provenance


def own_provenance(user: User, settings: Settings) -> Provenance:
    return Provenance(settings.person or user.name, platform.node())


def edit_settings(user: User, edit: Edit) -> None:
    """A new `person` also goes to the visits that the user has made on this machine so far."""
    person = checked(edit(user.settings())).get("person")
    if person is not None and user.archive_path.exists():
        with Archive.open(user.archive_path) as archive:
            rename_person(archive.database, own_provenance(user, user.settings()), person or user.name)
    user.edit_settings(edit)
