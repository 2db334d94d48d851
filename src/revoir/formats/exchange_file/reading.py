"""Merging an exchange file into an archive."""

import io
from functools import lru_cache, partial
from typing import BinaryIO

import msgspec

from revoir.archive.db.migrations.sentences import code_of
from revoir.archive.db.scratch import Scratch
from revoir.archive.removal.tombstones import MarkKind
from revoir.archive.write.duplicates import unite_duplicates
from revoir.archive.write.merge import Merger, conflicts
from revoir.archive.write.writer import Writer
from revoir.formats.exchange_file import records
from revoir.formats.exchange_file.checking import check
from revoir.formats.exchange_file.parts import Budget, Parts
from revoir.formats.importing.importer import Importer, is_attachment
from revoir.formats.importing.zips import open_zip
from revoir.formats.warc.exchanges import ABOUT_PAGE
from revoir.model.addresses.urls import normalised
from revoir.model.annotations import clean_name, tidy_note
from revoir.model.gaps import stored_gap
from revoir.model.text import printable
from revoir.model.values import DroppedText, Exchange, Provenance, Rendering, Request, Role, Visit, Window
from revoir.record.privacy.filter import shows_stand_in

_URLS_REMEMBERED = 512


def read(file: BinaryIO, name: str, importer: Importer) -> None:
    budget = Budget(file.seek(0, io.SEEK_END))
    key = importer.archive.database.key
    with open_zip(file) as zip_file:
        parts = Parts(zip_file, key.passphrase if key else None, importer.passphrase)
        with importer.looking_ahead():
            check(parts, budget)
        merge = _Merge(parts, importer)
        try:
            for record in parts.records():
                merge.add(record)
            merge.end_visit()
        finally:
            importer.flush()  # Bodies are read as they are stored, so the zip must still be open.
    importer.tally.new_visits = max(importer.tally.new_visits - unite_duplicates(importer.archive), 0)


class _Merge:
    def __init__(self, parts: Parts, importer: Importer) -> None:
        self._parts, self._importer = parts, importer
        self._visit: Visit | None = None  # None while the records are those of a visit that is left out.
        self._normalised = lru_cache(_URLS_REMEMBERED)(normalised)
        self._pages = Scratch()  # The URLs, as the file has them, of which a visit was taken in.
        self._own_urls: dict[str, str] = {}  # Those of them that this archive writes otherwise.
        self._exchanges = Scratch()  # The file repeats an exchange for each visit that shares it.

    def add(self, record: records.Record) -> None:
        match record:
            case records.VisitRecord():
                self.end_visit()
                self._begin_visit(record)
            case records.ExchangeRecord() if self._visit or record.role is None:
                self._exchange(record)
            case records.RenderingRecord() if self._visit and self._importer.may_show(self._visit, record.taken):
                self._importer.in_turn(partial(self._rendering, record, self._visit), record.body.size)
            case records.DroppedTextRecord() if self._visit:
                self._importer.dropped_text(DroppedText(self._text(record.body), record.seen), self._visit)
            case records.MarksRecord() if self._pages.get(record.url.encode()):
                self._marks(record)

    def _begin_visit(self, record: records.VisitRecord) -> None:
        importer = self._importer
        if not self._allows(record.url):
            importer.tally.refused += 1
            return
        if not (visit := importer.admitted(importer.privacy.visit(_visit_from(record)))):
            return
        if conflicts(importer.archive, visit):
            importer.warn(f"left out a visit to {visit.url}: this archive has it with another address or time")
        else:
            self._visit = visit
            self._pages.put(record.url.encode(), 1)
            if visit.url != record.url:
                self._own_urls[record.url] = visit.url
            importer.tally.visits += visit.via.is_visit
            importer.tally.new_visits += visit.via.is_visit and importer.archive.visits.page_of(visit.uid) is None
            importer.write(lambda writer: Merger(writer).merge_visit(visit, record.revision))

    def end_visit(self) -> None:
        if visit := self._visit:
            self._importer.write(lambda writer: Merger(writer).settle(visit))
        self._visit = None

    def _allows(self, url: str) -> bool:
        """Exclusions are also tried on a browser's spelling, which a file from elsewhere need not use."""
        spelled = self._normalised(url) if self._importer.allows(url) else None
        return spelled is not None and (spelled == url or self._importer.allows(spelled))

    def _allows_attachment(self, url: str) -> bool:
        about = ABOUT_PAGE.match(url)
        return about is None or self._allows(about[1])

    def _exchange(self, record: records.ExchangeRecord) -> None:
        if not (self._allows_attachment(record.url) if is_attachment(record.url) else self._allows(record.url)):
            return
        exchange = Exchange(
            Request(record.url, record.method, record.request_headers),
            record.seen,
            record.kind,
            record.status,
            record.headers,
            self._parts.lazy(record.body) if record.body else None,
            stored_gap(record.cause or (record.error and code_of(record.error))),
            record.request_digest,
            redacted=record.redacted,
        )
        visit, role = self._visit if record.role else None, record.role or Role.EXTRA
        self._importer.exchange(exchange, visit, role, _store, is_counted=self._is_first(record))

    def _is_first(self, record: records.ExchangeRecord) -> bool:
        identity = msgspec.json.encode(msgspec.structs.replace(record, role=None))
        if self._exchanges.get(identity):
            return False
        self._exchanges.put(identity, 1)
        return True

    def _rendering(self, record: records.RenderingRecord, visit: Visit) -> None:
        markup = self._importer.privacy.rendering(self._text(record.body), visit.url)
        picture = None if shows_stand_in(markup) else record.thumbnail
        thumbnail = b"".join(self._parts.chunks(picture)) if picture else None
        cleaned = Rendering(markup, record.taken, thumbnail, until=record.until)
        cleaned = self._importer.originals.rendering(cleaned, visit)
        size = len(cleaned.html) + len(thumbnail or b"")
        self._importer.write(lambda writer: Merger(writer).merge_rendering(cleaned, visit.uid), size)

    def _marks(self, record: records.MarksRecord) -> None:
        url, note = self._own_urls.get(record.url, record.url), tidy_note(record.note)
        tags = [clean_name(tag.lower()) for tag in record.tags]
        tags = [tag for tag in tags if self._admits("tag", url, tag)]
        is_pinned = record.pinned and self._admits("pin", url)
        mutes = [mute for mute in record.mutes if self._admits("mute", url, mute[0])]
        if not self._importer.restore and self._importer.tombstones.has_note(url, note, record.note_changed):
            note = ""
        self._importer.write(
            lambda writer: Merger(writer).merge_marks(url, is_pinned, tags, note, record.note_changed, mutes), len(note)
        )

    def _admits(self, kind: MarkKind, url: str, name: str = "") -> bool:
        is_removed = not self._importer.restore and self._importer.tombstones.has_mark(kind, url, name)
        self._importer.tally.removed_marks += is_removed
        return not is_removed

    def _text(self, body: records.BodyAt) -> str:
        return b"".join(self._parts.chunks(body)).decode(errors="replace")


def _store(writer: Writer, exchange: Exchange, uid: bytes | None, role: Role, staged_id: int | None) -> None:
    Merger(writer).merge_exchange(exchange, uid, role, staged_id)


def _visit_from(record: records.VisitRecord) -> Visit:
    return Visit(
        record.url,
        record.started,
        record.via,
        record.title,
        record.dwell_ms / 1000,
        Window(*record.window) if record.window else None,
        record.led_by,
        provenance=Provenance(printable(record.person), printable(record.machine)),
        uid=record.uid,
    )
