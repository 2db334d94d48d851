"""Who has joined the common archive, and which sites are listed for it."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from revoir.home.user import COMMON, User
from revoir.model.errors import BadInputError, RevoirError
from revoir.system.files import state_of, write_private

_FILE = "group.json"


@dataclass(frozen=True, slots=True)
class Group:
    members: frozenset[str] = frozenset()
    sites: frozenset[str] = frozenset()
    in_plain_text: frozenset[str] = frozenset()  # The members who agreed that their copies are not encrypted.

    def as_json(self) -> dict[str, list[str]]:
        return {"members": sorted(self.members), "sites": sorted(self.sites)} | (
            {"in_plain_text": sorted(self.in_plain_text)} if self.in_plain_text else {}
        )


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


def set_membership(user: User, *, is_member: bool, in_plain_text: bool = False) -> None:
    if user.name == COMMON:
        raise BadInputError("the common archive cannot be a member of itself.")

    def change(group: Group) -> Group:
        if not is_member:
            return Group(group.members - {user.name}, group.sites, group.in_plain_text - {user.name})
        return Group(
            group.members | {user.name}, group.sites, group.in_plain_text | ({user.name} if in_plain_text else set())
        )

    if change(present := read_group(user.home)) != present:
        change_group(user.home, change)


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
        lists = stored["members"], stored["sites"], stored.get("in_plain_text", ())
        return Group(*(frozenset(map(str, names)) for names in lists))
    except (ValueError, LookupError, TypeError):
        raise RevoirError(f"{path} is damaged. Delete it, then join and list the sites again.") from None
