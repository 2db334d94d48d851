"""The intake of an import: the same filter, exclusions, quota and media limit, for a source that can wait.

It differs from recording's in these ways. Values are held back, since the next part of the file may show that one
holds a secret; so that secret is never written at all. The filter runs on the connection's thread, and the writer is
given one short transaction at a time. What was forgotten stays out. Whatever cannot be stored ends the import.
"""

from collections import ChainMap, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from revoir.archive.read.capture_queries import CaptureQueries
from revoir.archive.removal.tombstones import MarkKind
from revoir.archive.statistics.sums import catch_up_sums
from revoir.archive.write.merge import Merger, conflicts, duplicates, import_tombstones, unite
from revoir.archive.write.writer import Writer
from revoir.model import limits
from revoir.model.errors import ArchiveError, BadInputError
from revoir.model.http.body import CHUNK_BYTES, Body
from revoir.model.http.headers import header
from revoir.model.tally import ImportTally
from revoir.model.values import Exchange, Role, Visit
from revoir.model.versions import role_in_version
from revoir.protocol import messages
from revoir.protocol.calls import Job
from revoir.protocol.channel import ArrivedBody, from_plain
from revoir.protocol.feed import is_attachment, is_importable
from revoir.protocol.messages import Import, ImportedValue, Receipt, size_of
from revoir.record.intake.intake import Intake
from revoir.record.intake.originals import Originals
from revoir.record.intake.writer_thread import WriterThread
from revoir.record.intake.writes import Write, media_size, own_provenance, past_media_limit

_TRANSACTION_WRITES = 200
_TRANSACTION_BYTES = 4 * limits.MIB


class ImportIntake(Intake):
    """`_decisions` is what later values depend on. The source keeps it too, for the next service if this one dies."""

    def __init__(self, job: Job, writer: WriterThread, purpose: Import) -> None:
        super().__init__(job, writer, purpose)
        self._account.between_batches = lambda: None  # Late secrets are looked for once, at the end.
        self._archive, self._restore = job.archive, purpose.restore
        self._originals = Originals(job.archive, self._late_secrets.before_run["exchanges"])
        self._tombstones = import_tombstones(job.archive, self._restore)
        self._decisions = ChainMap[str, int]({}, purpose.decisions)
        self._began = purpose.began
        self._tally = ImportTally()
        self._held: deque[tuple[int, ImportedValue]] = deque()
        self._held_bytes = 0
        self._ready: list[Write] = []
        self._ready_bytes = 0

    def take(self, values: Sequence[object], large_bodies: Sequence[Body]) -> None:
        self._writer.store(self._account, [])  # What a crashed recorder left is recovered with the same filter.
        try:
            self._settings = self._user.settings()
        except BadInputError as error:  # It is no fault of the file, and no record may be passed over for it.
            raise ArchiveError(str(error)) from None
        self._tombstones = import_tombstones(self._archive, self._restore)
        if gap := next((body.gap for body in large_bodies if isinstance(body, ArrivedBody) and body.gap), None):
            raise ArchiveError(f"a large body was {gap}.")
        for plain in values:
            value: ImportedValue = from_plain(plain, ImportedValue, large_bodies)
            if isinstance(value, messages.ImportedExchange) and self._allows(value):
                self._privacy.read_ahead(value.exchange)
            self._held.append((next(self._numbers), value))
            self._held_bytes += size_of(value)
            most = 0 if isinstance(value, messages.CaughtUp) else limits.HINDSIGHT_ITEMS
            while len(self._held) > most or self._held_bytes > limits.READ_AHEAD_BYTES:
                number, due = self._held.popleft()
                self._held_bytes -= size_of(due)
                self._take(due)
                self._account.done.append(number)
        self._store()

    def receipt(self) -> Receipt:
        receipt = super().receipt()
        receipt.tally, self._tally = self._tally, ImportTally()
        receipt.decisions = dict(self._decisions.maps[0])
        self._decisions.maps[1].update(receipt.decisions)
        self._decisions.clear()
        return receipt

    def close(self) -> None:
        super().close()
        if not self._writer.problem:
            catch_up_sums(self._archive)

    def _take(self, value: ImportedValue) -> None:
        match value:
            case messages.ImportedVisit():
                self._visit(value)
            case messages.ImportedExchange() if self._allows(value):
                self._exchange(value)
            case messages.ImportedRendering(rendering, visit, is_copy) if self._may_show(visit, rendering.taken):
                cleaned = self._writes.cleaned_rendering(rendering, visit)
                cleaned = self._originals.rendering(cleaned, visit) if is_copy else cleaned
                store = Merger.merge_rendering if is_copy else Merger.rendering
                self._write(lambda merger, _: store(merger, cleaned, visit.uid), size_of(value))
            case messages.TextDropped(dropped, visit) if self._may_show(visit, dropped.seen):
                text = replace(dropped, text=self._privacy.text(dropped.text, visit.url))
                text = self._originals.dropped_text(text, visit)
                self._write(lambda merger, _: merger.dropped_text(text, visit.uid), size_of(value))
            case messages.CopyEnded(visit) if self._is_taken(visit.uid):
                self._write(lambda merger, _: merger.settle(visit))
            case messages.Marked():
                self._write(partial(self._store_marks, value))
            case messages.Placed(source_id, uid, roles, wanted, frame_ids):
                self._write(lambda merger, _: merger.place(source_id, uid, roles, wanted, frame_ids), size_of(value))
            case messages.Surplus(exchange_ids):
                self._run(partial(CaptureQueries(self._archive).remove_if_loose, exchange_ids))
            case messages.CaughtUp(unites_duplicates=True):
                self._store()
                self._decisions["exchange files"] = self._decisions.get("exchange files", 0) + 1
                for duplicate in duplicates(self._archive):
                    self._run(partial(unite, self._archive, duplicate))
                    self._tally.new_visits -= 1

    def _is_taken(self, uid: bytes) -> bool:
        return not any(f"{why} {uid.hex()}" in self._decisions for why in ("forgotten", "conflicting"))

    def _allows(self, value: messages.ImportedExchange) -> bool:
        url, visit = value.exchange.request.url, value.visit
        return (is_attachment(url) or is_importable(url, self._settings)) and (
            not visit or is_importable(visit.url, self._settings)
        )

    def _may_show(self, visit: Visit, time: int) -> bool:
        """Whether what a visit showed at that time may be stored."""
        is_allowed = is_importable(visit.url, self._settings) and self._is_taken(visit.uid)
        return is_allowed and not self._tombstones.is_cut_before(visit.uid, time)

    def _visit(self, value: messages.ImportedVisit) -> None:
        if not is_importable(value.visit.url, self._settings):
            self._tally.refused += 1
            return
        visit = self._originals.visit(self._privacy.visit(value.visit, own_provenance(self._user, self._settings)))
        if self._tombstones.has_visit(visit):
            self._decisions[f"forgotten {visit.uid.hex()}"] = 1
            self._tally.deleted += 1
            return
        if value.is_copy and conflicts(self._archive, visit):
            self._decisions[f"conflicting {visit.uid.hex()}"] = 1
            self._tally.warn(f"left out a visit to {visit.url}: this archive has it with another address or time")
            return
        if self._tombstones.may_have_title(visit):
            visit = replace(visit, title="")
        if (leader := visit.led_by) and (
            f"forgotten {leader.hex()}" in self._decisions or self._tombstones.has_uid(leader)
        ):
            visit = replace(visit, led_by=None)
        self._write(partial(self._store_visit, visit, value))

    def _store_visit(self, visit: Visit, value: messages.ImportedVisit, merger: Merger, tally: ImportTally) -> None:
        if self._restore:
            merger.tombstones.remove_visit(visit)
            merger.restore(visit.uid)
        was_known = self._archive.visits.page_of(visit.uid) is not None
        if value.is_copy:
            merger.merge_visit(visit, value.revision)
        else:
            merger.visit(visit)
        if (page_id := self._archive.visits.page_of(visit.uid)) is None:
            tally.deleted = 1
            return
        tally.visits, tally.new_visits = int(visit.via.is_visit), int(visit.via.is_visit and not was_known)
        if value.tags:
            url = merger.page_url(visit.uid) or visit.url
            tags = [tag for tag in value.tags if self._restore or not merger.tombstones.has_mark("tag", url, tag)]
            tally.removed_marks = len(value.tags) - len(tags)
            self._archive.annotations.tag([page_id], tags)

    def _exchange(self, value: messages.ImportedExchange) -> None:
        uid = value.visit.uid if value.visit else None
        if uid and not self._is_taken(uid):
            return
        exchange = value.exchange if value.was_kept else self._within_media_limit(value.exchange, value.visit)
        cleaned = self._originals.exchange(self._privacy.exchange(self._writer.room.fitted(exchange), self._settings))
        role = role_in_version(cleaned, value.role)
        if role is not Role.SOURCE and self._tombstones.has_exchange(cleaned.request.url, cleaned.seen):
            return
        self._tally.exchanges += value.is_counted
        self._tally.gaps += value.is_counted and cleaned.error is not None
        store = Merger.merge_exchange if value.is_copy else Merger.exchange
        # Other tools split one crawl among files. An exchange file is whole, so it is an import of its own.
        file = self._decisions.get("exchange files", 0) + 1 if value.is_copy else 0
        write = Write(
            lambda writer, staged: store(self._merger(writer, file), cleaned, uid, role, staged), cleaned.body
        )
        self._add(write, min(cleaned.body.size, CHUNK_BYTES) if cleaned.body else 0)

    def _within_media_limit(self, exchange: Exchange, visit: Visit | None) -> Exchange:
        """A WARC's visits are not known yet, so where it names no page, each body has the limit to itself."""
        if not (size := media_size(exchange)):
            return exchange
        page = visit.uid.hex() if visit else exchange.capture and exchange.capture.page
        used = self._decisions.get(f"media {page}", 0) if page else 0
        urls = [visit.url] if visit else [exchange.request.url, header(exchange.request.headers, "referer") or ""]
        limit = max(self._settings.media_limit(url) for url in urls if url)
        if used + size > limit and not (exchange.body and self._archive.bodies.find(exchange.body.sha256)):
            self._tally.over_media_limit += 1
            return past_media_limit(exchange, limit)
        if page:
            self._decisions[f"media {page}"] = used + size
        return exchange

    def _store_marks(self, marks: messages.Marked, merger: Merger, tally: ImportTally) -> None:
        if not (url := next(filter(None, map(merger.page_url, filter(self._is_taken, marks.uids))), None)):
            return

        def admits(kind: MarkKind, name: str = "") -> bool:
            is_removed = not self._restore and merger.tombstones.has_mark(kind, url, name)
            tally.removed_marks += is_removed
            return not is_removed

        tags = [tag for tag in marks.tags if admits("tag", tag)]
        mutes = [mute for mute in marks.mutes if admits("mute", mute[0])]
        is_note_gone = not self._restore and merger.tombstones.has_note(url, marks.note, marks.note_changed)
        note = "" if is_note_gone else marks.note
        merger.merge_marks(url, marks.pinned and admits("pin"), tags, note, marks.note_changed, mutes)

    def _merger(self, writer: Writer, file: int = 0) -> Merger:
        """Other sources share the writer's transaction, and must not restore anything."""
        return Merger(writer, self._tombstones if self._restore else None, self._began + file)

    def _write(self, apply: Callable[[Merger, ImportTally], None], size: int = 0) -> None:
        """`apply` runs again if its transaction fails, so it counts in a new tally each time."""
        tallies: list[ImportTally] = []

        def attempt(writer: Writer, _: int | None) -> None:
            tallies.append(ImportTally())
            apply(self._merger(writer), tallies[-1])

        self._add(Write(attempt, stored=lambda: self._tally.add(tallies[-1])), size)

    def _add(self, write: Write, size: int) -> None:
        """A large body fills a transaction, so nothing overtakes it."""
        self._ready.append(write)
        self._ready_bytes += size
        if len(self._ready) >= _TRANSACTION_WRITES or self._ready_bytes >= _TRANSACTION_BYTES:
            self._store()

    def _run(self, step: Callable[[], None]) -> None:
        """For a step that makes its own transactions."""
        self._store()
        self._writer.store(self._account, [step])

    def _store(self) -> None:
        writes, size = self._ready, self._ready_bytes
        self._ready, self._ready_bytes = [], 0
        if writes:
            self._writer.room.purge_if_due()
            if problem := self._writer.room.problem():
                raise ArchiveError(problem)
            self._writer.room.require(size)
            self._writer.store(self._account, writes)
