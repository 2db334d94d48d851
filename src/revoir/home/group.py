"""Who has joined the common archive, and which sites are listed for it."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from revoir.home.files import state_of, write_private
from revoir.home.user import COMMON, User
from revoir.model.errors import BadInputError, RevoirError

_FILE = "group.json"


@dataclass(frozen=True, slots=True)
class Group:
    members: frozenset[str] = frozenset()
    sites: frozenset[str] = frozenset()

    def as_json(self) -> dict[str, list[str]]:
        return {"members": sorted(self.members), "sites": sorted(self.sites)}


_NO_GROUP = Group()


def read_group(home: Path) -> Group:
    """Always current, at the cost of one stat call."""
    path = _path(home)
    if state := state_of(path):
        with suppress(FileNotFoundError):
            return _read(path, state)
    return _NO_GROUP


def group_of(user: User) -> Group | None:
    """None unless the user is known to be a member: while the file is damaged, nothing is shared or shown."""
    try:
        group = read_group(user.home)
    except (RevoirError, OSError):
        return None
    return group if user.name in group.members else None


def set_membership(user: User, *, is_member: bool) -> None:
    if user.name == COMMON:
        raise BadInputError("the common archive cannot be a member of itself.")
    if is_member != (user.name in read_group(user.home).members):
        joining = {user.name} if is_member else set()
        change_group(user.home, lambda group: replace(group, members=(group.members - {user.name}) | joining))


def change_group(home: Path, change: Callable[[Group], Group]) -> None:
    folder = User(home, COMMON).folder
    with FileLock(folder / "lock", mode=0o600):
        write_private(folder / _FILE, json.dumps(change(read_group(home)).as_json()).encode())


@lru_cache(maxsize=8)
def _path(home: Path) -> Path:
    return home / "users" / COMMON / _FILE


@lru_cache(maxsize=8)
def _read(path: Path, _state: object) -> Group:
    try:
        stored = json.loads(path.read_bytes())
        return Group(frozenset(map(str, stored["members"])), frozenset(map(str, stored["sites"])))
    except (ValueError, LookupError, TypeError):
        raise RevoirError(f"{path} is damaged. Delete it, then join and list the sites again.") from None
