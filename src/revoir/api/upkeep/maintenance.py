"""`verify`, `compact` and `encrypt`: looking after the archive's file."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct

from revoir.api.base import Topic
from revoir.archive.bodies.compact import compact
from revoir.archive.check import damaged_copies
from revoir.archive.check.repair import repair, take_salvage_note
from revoir.archive.check.salvage.building import Salvage
from revoir.archive.check.salvage.replacing import require_sound, salvage
from revoir.archive.check.verify import pages_with_losses, verify
from revoir.archive.crypto import passphrase as passphrases
from revoir.archive.crypto.encryption import rewrite, sole_use, unlock
from revoir.archive.crypto.keys import Key
from revoir.archive.db.database import run_to_end
from revoir.archive.removal.scrub import release_space
from revoir.home.extension_hosts import HostFiles, restart_hosts
from revoir.home.plain_traces import clear_plain_traces
from revoir.model.errors import BadInputError, FileDamageError
from revoir.protocol.calls import Job, in_service
from revoir.protocol.control import stepping_aside
from revoir.upkeep.common_archive import require_consent_to_encrypt, unlock_common
from revoir.upkeep.forgetting import CleanUp
from revoir.upkeep.salvaging import despite_damage, salvage_and_log

_Result = TypeVar("_Result")


class FoundDamage(Struct, frozen=True):
    what: str
    pages: list[str]


class Verification(Struct, frozen=True):
    """`lacking` are the pages that lack what earlier damage destroyed, and `damaged_files` those that a salvage kept.

    Only an encrypted archive has checksums for titles, notes, tags and times.
    """

    damage: list[FoundDamage]
    lacking: list[str]
    damaged_files: list[str]
    is_encrypted: bool


class Compacted(Struct, frozen=True):
    """The stored bytes of all bodies. The space is not all released while another program is in a long read."""

    before_bytes: int
    after_bytes: int
    is_released: bool


class Encrypted(Struct, frozen=True):
    """`deleted` are the damaged files that a salvage had kept, which the new passphrase would not protect."""

    in_keyring: bool
    deleted: list[str]


class Maintenance(Topic):
    def verify(self) -> Verification:
        """Checks the archive for damage, reading all of it. A damaged search index is emptied, to be rebuilt."""
        archive, path = self._archive, self.user.archive_path
        with suppress(FileDamageError):  # That is reported next.
            if not archive.search_index.is_intact():
                _reset_index(self.user)
                self._remark("The search index was damaged. It will be rebuilt from the stored pages.")
        damage = [FoundDamage(each.what, list(each.pages)) for each in verify(archive)]
        lacking = [] if damage else list(pages_with_losses(archive))
        return Verification(damage, lacking, list(map(str, damaged_copies.kept(path))), self.is_encrypted)

    def repair(self) -> list[str]:
        """Salvages a damaged file, marks what is lost, and rebuilds all that is derived. Tells what a salvage found."""
        from revoir.search.indexer import index_queued  # Slow to import.

        salvaged = self._salvaged(may_begin_anew=True)
        note = _repair(self.user, rebuilds=not salvaged)
        index_queued(self.user)
        return [*filter(None, [note]), *(salvaged.losses if salvaged else ())]

    def salvage(self) -> list[str]:
        """Puts all that can be read of a damaged file in its place, and tells what was lost. Nothing if it is sound."""
        salvaged = self._salvaged()
        return [salvaged.summary, *salvaged.losses, "`revoir verify --repair` says more."] if salvaged else []

    def _salvaged(self, *, may_begin_anew: bool = False) -> Salvage | None:
        self.close()
        with stepping_aside(self.user):
            return salvage(self.user.archive_path, may_begin_anew=may_begin_anew)

    def salvage_in_use(self) -> None:
        """As `salvage`, for a server that goes on using the archive. What was lost goes to the recent errors."""
        salvage_and_log(self.user)

    def despite_damage(self, action: Callable[[], _Result]) -> _Result:
        """Runs an action that may be repeated. If it meets a damaged file, that is salvaged and it runs again."""
        return despite_damage(self.user, action)

    def require_sound(self) -> None:
        """Raises FileDamageError if the file itself is damaged. That can make any method fail, in any way."""
        require_sound(self.user.archive_path)

    def compact(self) -> Compacted:
        """Stores similar bodies against each other, cleans up after purges, and gives free space back to the disk."""
        from revoir.changes.counts import VersionCounter  # Slow to import.

        unlock_common(self.user)
        VersionCounter(self._archive, math.inf).compare()
        return _compact(self.user)

    def has_keyring(self) -> bool:
        """Whether the system has a keyring in which to keep a passphrase."""
        return passphrases.has_keyring()

    def encrypt(self, passphrase: str | Callable[[], str], *, keyring: bool | None = None) -> Encrypted:
        """Encrypts the archive or changes its passphrase, and clears the recording browser's history and cache.

        No other program may have the archive open. A function is asked for the passphrase only once that is known.
        `keyring` says whether the system keyring is to hold it; None leaves that as it was.
        """
        path, old = self.user.archive_path, self._archive.key
        self.close()
        if old is None:
            require_consent_to_encrypt(self.user)
        with stepping_aside(self.user):
            with sole_use(path):
                pass
            if not (chosen := passphrase() if callable(passphrase) else passphrase):
                raise BadInputError("the passphrase is empty.")
            if keyring is None:
                keyring = old is not None and passphrases.from_keyring(old.salt) is not None
            deleted = self._rewrite(old, Key.new(chosen), keyring)
        if old:
            passphrases.remove_from_keyring(old)
        return Encrypted(keyring, deleted)

    def _rewrite(self, old: Key | None, new: Key, in_keyring: bool) -> list[str]:
        with sole_use(path := self.user.archive_path):
            # Both come before the commit, so that no interruption leaves an encrypted archive without them.
            if in_keyring:
                passphrases.add_to_keyring(new)
            clear_plain_traces(self.user)
            self._remark("Encrypting…")
            copies = damaged_copies.kept(path)
            rewrite(path, old, new)
        return list(map(str, copies))

    def keep_in_keyring(self, is_kept: bool = True) -> None:
        """Puts an encrypted archive's passphrase in the system keyring, or takes it out."""
        if not (key := unlock(self.user.archive_path)):
            raise BadInputError("the archive is not encrypted, so it has no passphrase.")
        (passphrases.add_to_keyring if is_kept else passphrases.remove_from_keyring)(key)
        restart_hosts(HostFiles(self.user).launcher)  # Each looks in the keyring only as it starts.


@in_service
def _reset_index(job: Job) -> None:
    job.archive.search_index.reset()


@in_service
def _repair(job: Job, rebuilds: bool) -> str | None:
    if rebuilds:
        repair(job.archive)
    return take_salvage_note(job.archive)


@in_service
def _compact(job: Job) -> Compacted:
    archive = job.archive
    run_to_end(CleanUp(job).steps())
    before = archive.bodies.stored_bytes()
    archive.bodies.sweep()
    compact(archive)
    return Compacted(before, archive.bodies.stored_bytes(), release_space(archive))
