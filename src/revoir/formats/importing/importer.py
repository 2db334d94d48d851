"""The way in for files. It passes the same privacy filter, exclusions and quota as recording does.

Unlike the recorder it waits instead of dropping, works while recording is paused, and raises if the archive refuses.
"""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from revoir.archive.archive import Archive
from revoir.archive.removal.tombstones import Tombstones
from revoir.archive.write.writer import Writer
from revoir.formats.importing.originals import Originals
from revoir.formats.importing.progress import Progress, Tally
from revoir.formats.importing.read_ahead import ReadAhead
from revoir.home.status import importing_large_body
from revoir.home.user import User
from revoir.model import limits
from revoir.model.addresses.urls import is_web
from revoir.model.errors import ArchiveError
from revoir.model.http.body import CHUNK_BYTES
from revoir.model.values import DroppedText, Exchange, Rendering, Role, Visit
from revoir.model.versions import role_in_version
from revoir.record.intake.person import own_provenance
from revoir.record.intake.quota import Room
from revoir.record.privacy.filter import PrivacyFilter
from revoir.record.privacy.late_secrets import LateSecrets

_BATCH_WRITES = 200
_BATCH_BYTES = 4 * limits.MIB
_SHARE_OF_REST = 0.15  # SQLite has no queue for its lock, so a recorder only gets in between transactions.

Store = Callable[[Writer, Exchange, bytes | None, Role, int | None], None]


def derived_uid(*identity: str | int) -> bytes:
    """A uid for another tool's visit, equal on every import of it."""
    return hashlib.sha256(json.dumps(identity).encode()).digest()[:16]


def is_attachment(url: str) -> bool:
    """Whether it names something that another tool made of a page, such as a screenshot."""
    return url.startswith(("urn:", "file:")) and len(url) <= limits.URL_CHARACTERS


class Importer:
    """One for a run, on one thread. Hand over a visit before what belongs to it.

    What was forgotten stays out, unless `restore` is given.
    """

    def __init__(self, user: User, archive: Archive, progress: Progress | None = None, restore: bool = False) -> None:
        self.user = user
        self.archive = archive
        self.restore = restore
        self.late_secrets = LateSecrets(archive)
        self.privacy = PrivacyFilter(archive.secrets, learnt=self.late_secrets.learnt)
        self.originals = Originals(archive)
        self.tally = Tally()
        self.passphrase: Callable[[], str | None] = lambda: None  # For an encrypted file.
        self._progress = progress or Progress()
        self._settings = user.settings()
        self._provenance = own_provenance(user, self._settings)
        self._room = Room(archive, user, self.warn)
        self._ahead = ReadAhead()
        self._writes: list[Callable[[Writer], None]] = []
        self._held_bytes = 0
        self._kept_out: set[bytes | None] = set()
        self.tombstones = self._fresh_tombstones()

    def _fresh_tombstones(self) -> Tombstones:
        tombstones = Tombstones(self.archive.database)
        if self.restore:
            tombstones.disregard()
        return tombstones

    def warn(self, message: str) -> None:
        """Reports a gap that does not stop the import."""
        self.tally.warn(message)

    def progress(self, size: int) -> None:
        """So many more bytes of the file are done. Only for a reader that does not read the file it was given."""
        self._progress.advance(size)

    def looking_ahead(self) -> AbstractContextManager[None]:
        """For a reader that goes through its file twice. The first pass takes a small share of the progress."""
        return self._progress.looking_ahead()

    def allows(self, url: str) -> bool:
        return is_web(url) and len(url) <= limits.URL_CHARACTERS and not self._settings.excludes(url)

    def visit(self, visit: Visit, tags: Sequence[str] = ()) -> None:
        self._ahead.add(partial(self._take_visit, visit, tags))

    def _take_visit(self, visit: Visit, tags: Sequence[str]) -> None:
        if not self.allows(visit.url):
            self.tally.refused += 1
            return
        cleaned = replace(self.privacy.visit(visit), provenance=visit.provenance or self._provenance)
        if admitted := self.admitted(cleaned):
            self.write(lambda writer: self._store_visit(writer, admitted, tags))

    def admitted(self, visit: Visit) -> Visit | None:
        """A visit that has passed `privacy`, as it may be stored. None, and counted, if it was forgotten."""
        visit = self.originals.visit(visit)
        if self.restore:
            self.write(lambda writer: writer.tombstones.remove_visit(visit))
        elif self.tombstones.has_visit(visit):
            self._kept_out.add(visit.uid)
            self.tally.deleted += 1
            return None
        if self.tombstones.may_have_title(visit):
            visit = replace(visit, title="")
        is_leader_gone = visit.led_by and (visit.led_by in self._kept_out or self.tombstones.has_uid(visit.led_by))
        return replace(visit, led_by=None) if is_leader_gone else visit

    def may_show(self, visit: Visit, time: int) -> bool:
        """Whether what a visit showed at that time may be stored."""
        return self.allows(visit.url) and not self.tombstones.is_cut_before(visit.uid, time)

    def _store_visit(self, writer: Writer, visit: Visit, tags: Sequence[str]) -> None:
        if self.restore:
            writer.restore(visit.uid)
        was_known = self.archive.visits.page_of(visit.uid) is not None
        writer.visit(visit)
        page_id = self.archive.visits.page_of(visit.uid)
        if page_id is None:
            self.tally.deleted += 1
            return
        self.tally.visits += visit.via.is_visit
        self.tally.new_visits += visit.via.is_visit and not was_known
        if tags:
            self.archive.annotations.tag([page_id], tags)

    def exchange(
        self,
        exchange: Exchange,
        visit: Visit | None = None,
        role: Role = Role.EXTRA,
        store: Store = Writer.exchange,
        *,
        is_counted: bool = True,
    ) -> None:
        url = exchange.request.url
        if not (is_attachment(url) or self.allows(url)) or (visit and not self.allows(visit.url)):
            return
        self.privacy.read_ahead(exchange)
        held = len(exchange.request.body or b"") + min(exchange.body.size if exchange.body else 0, CHUNK_BYTES)
        self._ahead.add(partial(self._take_exchange, exchange, visit, role, store, is_counted), held)

    def _take_exchange(
        self, exchange: Exchange, visit: Visit | None, role: Role, store: Store, is_counted: bool
    ) -> None:
        cleaned = self.originals.exchange(self.privacy.exchange(self._room.fitted(exchange), self._settings))
        uid, role = visit.uid if visit else None, role_in_version(cleaned, role)
        if uid in self._kept_out:
            return
        if role is not Role.SOURCE and self.tombstones.has_exchange(cleaned.request.url, cleaned.seen):
            return
        size = cleaned.body.size if cleaned.body else 0
        self.tally.exchanges += is_counted
        self.tally.gaps += is_counted and cleaned.error is not None
        if size <= CHUNK_BYTES:
            self.write(lambda writer: store(writer, cleaned, uid, role, None), size)
        else:
            with importing_large_body(self.user):
                self._store_large(cleaned, uid, role, store)

    def _store_large(self, exchange: Exchange, uid: bytes | None, role: Role, store: Store) -> None:
        assert exchange.body
        self.flush()
        staged_id = None
        try:
            for staged_id in self.archive.bodies.stage(exchange.body):  # noqa: B007 - needed after the loop
                self._room.require(CHUNK_BYTES)
            self.write(lambda writer: store(writer, exchange, uid, role, staged_id))
            self.flush()
        finally:
            self.archive.bodies.discard(staged_id)  # Does nothing once the body has its name.

    def rendering(self, rendering: Rendering, visit: Visit) -> None:
        self._ahead.add(partial(self._take_rendering, rendering, visit), len(rendering.html))

    def _take_rendering(self, rendering: Rendering, visit: Visit) -> None:
        if self.may_show(visit, rendering.taken):
            cleaned = replace(rendering, html=self.privacy.rendering(rendering.html, visit.url))
            self.write(lambda writer: writer.rendering(cleaned, visit.uid), len(cleaned.html))

    def dropped_text(self, dropped: DroppedText, visit: Visit) -> None:
        self._ahead.add(partial(self._take_text, dropped, visit), len(dropped.text))

    def _take_text(self, dropped: DroppedText, visit: Visit) -> None:
        if self.may_show(visit, dropped.seen):
            cleaned = replace(dropped, text=self.privacy.text(dropped.text, visit.url))
            cleaned = self.originals.dropped_text(cleaned, visit)
            self.write(lambda writer: writer.dropped_text(cleaned, visit.uid), len(cleaned.text))

    def in_turn(self, step: Callable[[], None], size: int) -> None:
        """For a reader that uses `privacy` itself. By then it knows the secrets of what comes a little later."""
        self._ahead.add(step, size)

    def write(self, apply: Callable[[Writer], None], size: int = 0) -> None:
        """Runs `apply` in its turn, inside a transaction. What it stores must have passed `privacy`."""
        self._ahead.add(partial(self._add_to_batch, apply, size), size)

    def _add_to_batch(self, apply: Callable[[Writer], None], size: int) -> None:
        self._writes.append(apply)
        self._held_bytes += size
        if len(self._writes) >= _BATCH_WRITES or self._held_bytes >= _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        """Stores all that was handed over, so that `archive` can read it."""
        self._ahead.catch_up()
        writes, size = self._writes, self._held_bytes
        self._writes, self._held_bytes = [], 0
        if not writes:
            return
        self._progress.advance(0)
        self._settings, self.tombstones = self.user.settings(), self._fresh_tombstones()
        self._room.purge_if_due()
        if problem := self._room.problem():
            raise ArchiveError(problem)
        self._room.require(size)
        started = time.monotonic()
        with self.archive.write() as writer:
            writer.tombstones = self.tombstones
            for apply in writes:
                apply(writer)
        time.sleep((time.monotonic() - started) * _SHARE_OF_REST)
