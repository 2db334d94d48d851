"""The users of one home: listing, adding and removing them."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from revoir.home.user import COMMON, DEFAULT_USER, NAME, User
from revoir.model.errors import BadInputError, RevoirError

_LETTING_GO_SECONDS = 30.0
_POLL_SECONDS = 0.05


def all_users(home: Path) -> list[User]:
    try:
        names = sorted(os.listdir(home / "users"))
    except OSError:
        return []
    return [user for name in names if (user := find_user(home, name))]


def find_user(home: Path, name: str) -> User | None:
    """A person. The common archive is kept like a user, but nobody signs in as it."""
    if name == COMMON or not NAME.fullmatch(name):
        return None
    user = User(home, name)
    return user if user.exists else None


def required(user: User) -> User:
    """Only `default` is made on first use, so that a mistyped name does not start an archive."""
    if user.home.is_file():
        raise BadInputError(f"{user.home} is a file. Revoir's home is a folder, such as the one that holds users/.")
    if user.exists or (user.name == DEFAULT_USER and not user.removal_mark.exists()):
        return user
    if user.removal_mark.exists():
        raise BadInputError(f"{user.name} is being removed. `revoir users remove {user.name}` finishes that.")
    if user.name == COMMON:
        raise BadInputError("there is no common archive. `revoir common join` starts it.")
    raise BadInputError(f"there is no user {user.name}. `revoir users` lists them, and `revoir users add` adds one.")


def add_user(home: Path, name: str) -> User:
    user = User(home, name)
    if name == COMMON:
        raise BadInputError(f"{COMMON} is the name of the common archive. Choose another.")
    if user.removal_mark.parent.exists():
        raise BadInputError(f"there is already a user {required(user).name}.")
    user.token()
    return user


@contextmanager
def shutting_out(user: User) -> Iterator[None]:
    """The first step of removal, undone if the block fails. A server lets go of a user when it sees the mark."""
    if _is_held(user.folder / "browse.lock"):
        raise RevoirError(f"{user.name}'s recording browser is open. Close it first.")
    user.removal_mark.touch(0o600)
    try:
        _wait_until_let_go(user)
        yield
    except BaseException:
        user.removal_mark.unlink()
        raise


def _wait_until_let_go(user: User) -> None:
    deadline = time.monotonic() + _LETTING_GO_SECONDS
    while any(map(_is_held, user.folder.glob("*.lock"))):
        if time.monotonic() > deadline:
            raise RevoirError(f"another `revoir` command is using {user.name}'s archive. End it and try again.")
        time.sleep(_POLL_SECONDS)


def delete_folder(user: User) -> None:
    """The mark goes last, so that an interruption never leaves half a user in service."""
    folder = user.folder
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path != user.removal_mark:
            path.unlink()
    shutil.rmtree(folder)


def _is_held(lock: Path) -> bool:
    from filelock import FileLock, Timeout  # Slow to import.

    try:
        with FileLock(lock, mode=0o600, blocking=False):
            return False
    except Timeout:
        return True
