"""An encrypted archive is little use beside a browser profile that tells the same story in plain text."""

from collections.abc import Iterator
from contextlib import contextmanager

from revoir.archive.encryption import is_encrypted, unlock
from revoir.home.browsing_data import clear_profile
from revoir.home.instance import Instance
from revoir.home.plain_traces import clear_scratch_folders
from revoir.home.user import User


@contextmanager
def unlocked_and_traceless(user: User, instance: Instance) -> Iterator[None]:
    """Around a run of the recording browser. Does nothing for a plain archive."""
    if not is_encrypted(user.archive_path):
        yield
        return
    clear_profile(user)  # The last run may have been killed.
    instance.mark_finished()  # If so, its tabs went with its history.
    clear_scratch_folders(user)
    unlock(user.archive_path)
    try:
        yield
    finally:
        clear_profile(user)
