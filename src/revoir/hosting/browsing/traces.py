"""The browser's profile must not tell what the archive keeps secret or leaves out."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial

from revoir.archive.archive import Archive
from revoir.archive.crypto.encryption import is_encrypted, unlock
from revoir.archive.read.stored_urls import stored_urls
from revoir.home.instance import Instance
from revoir.home.plain_traces import clear_scratch_folders
from revoir.home.profile.browsing_data import (
    clear_if_asked,
    clear_if_closed,
    clear_profile,
    note_browser_start,
    note_pause,
)
from revoir.home.profile.stores import Covers
from revoir.home.user import User
from revoir.model.addresses.urls import is_web, page_url
from revoir.model.errors import RevoirError
from revoir.model.moments import END, now
from revoir.model.redaction.secrets import Secrets

_POLL_SECONDS = 0.1
_URLS_REMEMBERED = 10_000


@contextmanager
def cleared_profile(user: User, instance: Instance, say: Callable[[str], None]) -> Iterator[None]:
    """Around a run of the recording browser. The last run may have been killed before it could clear anything."""
    _clear(user, clear_if_asked, say)
    note_browser_start(user)
    try:
        yield
    finally:
        instance.release()  # First, so that no forget is left waiting for a browser that has ended.
        _clear(user, clear_if_closed, say)


def _clear(user: User, clear: Callable[[User, Covers], bool], say: Callable[[str], None]) -> None:
    try:
        with ExitStack() as stack:
            archive = None
            if user.archive_path.exists() and not is_encrypted(user.archive_path):  # Else all the history goes.
                with suppress(RevoirError):  # The recorder reports it.
                    archive = stack.enter_context(Archive.read(user.archive_path))
            clear(user, lru_cache(_URLS_REMEMBERED)(partial(_holds_secret, Secrets(b""), archive)))
    except RevoirError as error:  # No reason to keep the user from browsing.
        say(f"revoir: {error}")


def _holds_secret(secrets: Secrets, archive: Archive | None, url: str) -> bool:
    """One that has no telling form was known while recording, so the archive has the address with a stand-in."""
    if not is_web(url):
        return False
    return secrets.url(url) != url or bool(archive and page_url(url) not in stored_urls(archive, page_url(url)))


async def note_pauses(user: User) -> None:
    """Runs until it is cancelled. The browser's history of each pause is cleared when the browser ends."""
    since, last_look = None, now()
    while True:
        look = now()
        with suppress(RevoirError, OSError):  # The recorder reports unreadable settings and a full disk.
            is_paused = user.settings().paused
            if is_paused and since is None:
                note_pause(user, last_look, END)
                since = last_look
            elif since is not None and not is_paused:
                note_pause(user, since, look)
                since = None
            for pause in user.ended_pauses():
                if pause[0] > last_look:  # Revoir was suspended all through it.
                    note_pause(user, *pause)
        last_look = look
        await asyncio.sleep(_POLL_SECONDS)


@contextmanager
def unlocked_and_traceless(user: User, instance: Instance) -> Iterator[None]:
    """Around a run of the recording browser. An encrypted archive is little use beside a plain history."""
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
