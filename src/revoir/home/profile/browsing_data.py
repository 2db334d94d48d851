"""Clearing the recording browser's profile of what is forgotten, excluded or seen in a pause, and of secrets.

Its files can be changed only while the browser is closed. Until then each wish waits as a file, which outlives a crash.
"""

import os
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import apsw
import msgspec
from filelock import FileLock, Timeout

from revoir.home.profile.clearing import Removal, clear_history_and_cache, remove_from, remove_secrets
from revoir.home.profile.stores import Covers
from revoir.home.user import User
from revoir.model.addresses.urls import lookup_key
from revoir.model.errors import BrowserError
from revoir.model.moments import now
from revoir.model.redaction.stand_ins import are_alike, has_stand_in
from revoir.model.retention.forgetting import ForgetTarget
from revoir.system.files import write_private
from revoir.system.sockets import is_listened_on

_ALL_SITES = "profile.clear"
_EXCLUDED = "profile.excluded"
_SECRETS = "profile.secrets"
_TARGET = "profile.target-"
_EXIT_SECONDS = 5
_POLL_SECONDS = 0.1


def forget_in_profile(user: User, target: ForgetTarget) -> bool:
    """A whole site also loses its cookies and storage. False if the browser is open: it is then done as it ends."""
    _wish_for(user, replace(target, until=min(target.until, now())) if target.is_timed else target, uuid.uuid4().hex)
    return clear_if_closed(user)


def clear_browsing_data(user: User) -> bool:
    """The history and cache of all sites. False if the browser is open: it is then done as it ends."""
    write_private(user.folder / _ALL_SITES, b"")
    return clear_if_closed(user)


def note_browser_start(user: User) -> None:
    """From now on, the profile may hold excluded sites, and addresses with secrets."""
    for wish in (_EXCLUDED, _SECRETS):
        write_private(user.folder / wish, b"")


def note_pause(user: User, since: int, until: int) -> None:
    """Call again, with the same `since`, when its end is known."""
    _wish_for(user, ForgetTarget(since=since, until=until), f"pause-{since}")


def clear_if_closed(user: User, holds_secret: Covers | None = None) -> bool:
    """Does all that waits, unless the browser is open."""
    with FileLock(user.folder / "profile.lock", mode=0o600):  # Another forget is not to be taken for the browser.
        try:
            with FileLock(user.folder / "browse.lock", timeout=0, mode=0o600):
                return clear_if_asked(user, holds_secret)
        except Timeout:
            return False


def clear_if_asked(user: User, holds_secret: Covers | None = None) -> bool:
    """For the process that holds the browser's lock. False if a browser that outlived its Revoir is still there.

    Addresses with secrets wait for a caller that can tell them, which takes the archive.
    """
    root = user.profile_path
    if not _wait_for_exit(root):
        return False
    _grant(user.folder / _ALL_SITES, lambda _: clear_history_and_cache(root))
    for wish in list(user.folder.glob(f"{_TARGET}*")):
        _grant(wish, lambda data: remove_from(root, _removal(msgspec.json.decode(data, type=ForgetTarget))))
    _grant(user.folder / _EXCLUDED, lambda _: remove_from(root, _exclusions(user)))
    if holds_secret:
        _grant(user.folder / _SECRETS, lambda _: remove_secrets(root, holds_secret))
    return True


def clear_profile(user: User) -> None:
    """The history and cache of all sites, for the process that holds the browser's lock."""
    write_private(user.folder / _ALL_SITES, b"")
    clear_if_asked(user)


def _wish_for(user: User, target: ForgetTarget, name: str) -> None:
    write_private(user.folder / f"{_TARGET}{name}", msgspec.json.encode(target))


def _grant(wish: Path, clear: Callable[[bytes], None]) -> None:
    if not wish.exists():
        return
    try:
        clear(wish.read_bytes())
    except (OSError, ValueError, apsw.Error) as error:
        raise BrowserError(
            f"the recording browser's profile could not be cleared: {error}. "
            "Revoir tries again whenever the browser starts or ends."
        ) from error
    wish.unlink()


def _removal(target: ForgetTarget) -> Removal:
    if target.site and not target.is_timed:
        return Removal(target.covers, whole_sites=target.covers, signs_out=True)
    # The user may have copied an address from the archive, while the browser has it with its secret.
    redacted = list(filter(has_stand_in, target.keys))

    def covers(url: str) -> bool:
        return target.covers(url) or any(are_alike(key, lookup_key(url)) for key in redacted)

    return Removal(covers, target.since, target.until)


def _exclusions(user: User) -> Removal:
    settings = user.settings()
    return Removal(settings.excludes, whole_sites=settings.excludes)


def _wait_for_exit(root: Path) -> bool:
    """A browser takes a moment to end after its Revoir was killed."""
    deadline = time.monotonic() + _EXIT_SECONDS
    while _is_in_use(root):
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def _is_in_use(root: Path) -> bool:
    """A running browser listens on this socket. On Windows, its open files refuse changes instead."""
    link = root / "SingletonSocket"
    return link.is_symlink() and is_listened_on(os.readlink(link))
