"""Revoir, a personal web archive. `open` gives all that the commands do."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from revoir.hosting.revoir import Revoir


def open(home: str | os.PathLike[str] | None = None, user: str = "default") -> "Revoir":
    """A user's archive, to be used in a `with` block. `home` defaults to REVOIR_HOME, or else the usual folder."""
    from pathlib import Path

    from revoir.home.user import User, home_folder
    from revoir.home.users import required
    from revoir.hosting.revoir import Revoir  # Here, so that a command imports only its own topic.
    from revoir.model.errors import BadInputError

    if home == "":  # As from a variable that is not set. It must mean neither this folder nor the real archive.
        raise BadInputError("`home` is empty. Leave it out for the usual folder.")
    return Revoir(required(User(home_folder() if home is None else Path(home).expanduser().absolute(), user)))
