"""What a format's reader is given. It hands values to the service, where they pass `record/intake/imports.py`."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from revoir.archive.archive import Archive
from revoir.archive.write.merge import import_tombstones
from revoir.home.user import User
from revoir.model.addresses.urls import is_web
from revoir.model.errors import BadInputError
from revoir.model.tally import ImportTally
from revoir.model.values import Exchange, Role, Visit
from revoir.protocol.feed import Feed, is_importable
from revoir.protocol.messages import CaughtUp, ImportedExchange, ImportedValue, ImportedVisit, Receipt

_SHARE_OF_FIRST_PASS = 0.1


def derived_uid(*identity: str | int) -> bytes:
    """A uid for another tool's visit, equal on every import of it."""
    return hashlib.sha256(json.dumps(identity).encode()).digest()[:16]


class Importer(Feed):
    """One for a run, on one thread. Hand over a visit before what belongs to it. `archive` is only read.

    `progress` is told how many bytes of all files are done, and may raise to stop the import.
    """

    def __init__(
        self, user: User, archive: Archive, progress: Callable[[int], None] = lambda _: None, restore: bool = False
    ) -> None:
        super().__init__(user, restore)
        self.archive = archive
        self.tally = ImportTally()
        self.passphrase: Callable[[], str | None] = lambda: None
        self.tombstones = import_tombstones(archive, restore)
        self._progress = progress
        self._settings = user.settings()
        self._is_stored = True
        self._done = self._end_of_file = 0
        self._share = 1.0

    def begin_file(self, size: int, passphrase: Callable[[], str | None] | str | None) -> None:
        """The passphrase is asked for only if the file is encrypted."""
        self.tally, self._done = ImportTally(), self._end_of_file
        self.passphrase = passphrase if callable(passphrase) else lambda: passphrase
        self._end_of_file += size

    def advance(self, size: int) -> None:
        """So many more bytes of the file have been read."""
        self._done = min(self._done + round(size * self._share), self._end_of_file)
        self._progress(self._done)

    @contextmanager
    def looking_ahead(self) -> Iterator[None]:
        """For a reader that goes through its file twice. The first pass takes a small share of the progress."""
        self._share = _SHARE_OF_FIRST_PASS
        try:
            yield
        finally:
            self._share = 1.0

    def warn(self, message: str) -> None:
        """Reports a gap that does not stop the import."""
        self.tally.warn(message)

    def allows(self, url: str) -> bool:
        return is_importable(url, self._settings)

    def excludes(self, address: str) -> bool:
        """For a part that needs no web address, so that `allows` does not decide."""
        return is_web(address) and self._settings.excludes(address)

    def add(self, value: ImportedValue) -> None:
        self._is_stored = False
        super().add(value)

    def visit(self, visit: Visit) -> None:
        self.add(ImportedVisit(visit))

    def exchange(self, exchange: Exchange, visit: Visit | None = None, role: Role = Role.EXTRA) -> None:
        self.add(ImportedExchange(exchange, visit, role))

    def flush(self) -> None:
        """Has all that was handed over stored, so that `archive` can read it."""
        if not self._is_stored:
            self.advance(0)
            super().add(CaughtUp())
            self._round(wait=True)
            self._is_stored = True

    def _waiting(self) -> None:
        self.advance(0)

    def _take(self, receipt: Receipt) -> None:
        super()._take(receipt)
        self.tally.add(receipt.tally or ImportTally())
        for notice in receipt.notices:
            self.warn(notice)
        self.tombstones = import_tombstones(self.archive, self._restore)
        with suppress(BadInputError):  # The service refuses the next batch for that.
            self._settings = self._user.settings()
