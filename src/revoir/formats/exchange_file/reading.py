"""Merging an exchange file into an archive."""

import io
from collections import defaultdict
from functools import lru_cache
from typing import BinaryIO

import msgspec

from revoir.archive.db.migrations.sentences import code_of
from revoir.archive.db.scratch import Scratch
from revoir.formats.exchange_file import records
from revoir.formats.exchange_file.parts import Budget, Parts, damaged
from revoir.formats.exchange_file.records import (
    BodyAt,
    DroppedTextRecord,
    ExchangeRecord,
    MarksRecord,
    Record,
    RenderingRecord,
    VisitRecord,
)
from revoir.formats.importing.files import open_zip
from revoir.formats.importing.importer import Importer
from revoir.formats.warc.exchanges import ABOUT_PAGE
from revoir.model import limits
from revoir.model.addresses.urls import normalised
from revoir.model.annotations import clean_name, tidy_note
from revoir.model.errors import BadInputError, LimitError
from revoir.model.gaps import stored_gap
from revoir.model.text import printable
from revoir.model.values import DroppedText, Environment, Exchange, Provenance, Rendering, Request, Role, Visit, Window
from revoir.protocol import messages
from revoir.protocol.feed import is_attachment

_URLS_REMEMBERED = 512


def read(file: BinaryIO, importer: Importer) -> None:
    budget = Budget(file.seek(0, io.SEEK_END))
    with open_zip(file) as zip_file:
        own = key.passphrase if (key := importer.archive.key) else None
        parts = Parts(zip_file, own, importer.passphrase)
        with importer.looking_ahead():
            marked_urls = _check(parts, budget)
        merge = _Merge(parts, importer, marked_urls)
        try:
            for record in parts.records():
                merge.add(record)
            merge.end_visit()
            importer.add(messages.CaughtUp(unites_duplicates=True))
        finally:
            importer.flush()  # Large bodies are read as they are sent, so the zip must still be open.
    importer.tally.new_visits = max(importer.tally.new_visits, 0)


class _Merge:
    def __init__(self, parts: Parts, importer: Importer, marked_urls: set[str]) -> None:
        self._parts, self._importer, self._marked_urls = parts, importer, marked_urls
        self._visit: Visit | None = None  # None while the records are those of a visit that is left out.
        self._normalised = lru_cache(_URLS_REMEMBERED)(normalised)
        self._uids: defaultdict[str, list[bytes]] = defaultdict(list)  # Of the visits to each page that has marks.
        self._exchanges = Scratch()  # The file repeats an exchange for each visit that shares it.

    def add(self, record: records.Record) -> None:
        add, visit = self._importer.add, self._visit
        match record:
            case records.VisitRecord():
                self.end_visit()
                self._begin_visit(record)
            case records.ExchangeRecord() if visit or record.role is None:
                self._exchange(record)
            case records.RenderingRecord() if visit:
                thumbnail = b"".join(self._parts.chunks(record.thumbnail)) if record.thumbnail else None
                rendering = Rendering(self._text(record.body), record.taken, thumbnail, until=record.until)
                add(messages.ImportedRendering(rendering, visit, is_copy=True))
            case records.DroppedTextRecord() if visit:
                add(messages.TextDropped(DroppedText(self._text(record.body), record.seen), visit))
            case records.MarksRecord() if uids := self._uids.get(record.url):
                tags, note = [clean_name(tag.lower()) for tag in record.tags], tidy_note(record.note)
                add(messages.Marked(uids, record.pinned, tags, note, record.note_changed, record.mutes))

    def _begin_visit(self, record: records.VisitRecord) -> None:
        if not self._allows(record.url):
            self._importer.tally.refused += 1
            return
        self._visit = _visit_from(record)
        self._importer.add(messages.ImportedVisit(self._visit, is_copy=True, revision=record.revision))
        if record.url in self._marked_urls:
            self._uids[record.url].append(record.uid)

    def end_visit(self) -> None:
        if self._visit:
            self._importer.add(messages.CopyEnded(self._visit))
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
        visit, role, is_first = self._visit if record.role else None, record.role or Role.EXTRA, self._is_first(record)
        self._importer.add(
            messages.ImportedExchange(exchange, visit, role, is_copy=True, was_kept=True, is_counted=is_first)
        )

    def _is_first(self, record: records.ExchangeRecord) -> bool:
        identity = msgspec.json.encode(msgspec.structs.replace(record, role=None))
        if self._exchanges.get(identity):
            return False
        self._exchanges.put(identity, 1)
        return True

    def _text(self, body: records.BodyAt) -> str:
        return b"".join(self._parts.chunks(body)).decode(errors="replace")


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
        environment=Environment(*record.environment) if record.environment else None,
    )


# These are read whole. A character takes up to 4 bytes.
_SHOWN_BYTES = 4 * limits.RENDERING_CHARACTERS
_BODIES_AT_ONCE = 20_000


def _check(parts: Parts, budget: Budget) -> set[str]:
    """Reads the whole file first, so that a damaged one changes nothing. Gives the URLs of the pages with marks."""
    bodies, marked_urls = _Bodies(parts, budget), set()
    has_visit = False
    for record in parts.records(budget.spend):
        has_visit = has_visit or isinstance(record, VisitRecord)
        if not has_visit and _belongs_to_visit(record):
            raise damaged("a record comes before its visit")
        if isinstance(record, MarksRecord):
            _check_tags(record)
            marked_urls.add(record.url)
        for body in _bodies_of(record):
            if body.size > _SHOWN_BYTES and not isinstance(record, ExchangeRecord):
                raise LimitError(f"it has a rendering or text of more than {_SHOWN_BYTES:,} bytes.")
            bodies.add(body)
    bodies.read_waiting()
    return marked_urls


class _Bodies:
    """Reads each distinct body once. They wait in batches, to be read in the order of their parts."""

    def __init__(self, parts: Parts, budget: Budget) -> None:
        self._parts, self._budget = parts, budget
        self._seen = Scratch()
        self._waiting: dict[BodyAt, None] = {}

    def add(self, body: BodyAt) -> None:
        if body in self._waiting or self._seen.get(key := repr(body).encode()):
            return
        self._budget.spend(body.size)
        self._seen.put(key, 1)
        self._waiting[body] = None
        if len(self._waiting) >= _BODIES_AT_ONCE:
            self.read_waiting()

    def read_waiting(self) -> None:
        for body in sorted(self._waiting, key=lambda body: body.part):
            for _ in self._parts.chunks(body):
                pass
        self._waiting.clear()


def _check_tags(marks: MarksRecord) -> None:
    try:
        for tag in marks.tags:
            clean_name(tag.lower())
    except BadInputError:
        raise damaged("a tag is empty or too long") from None


def _belongs_to_visit(record: Record) -> bool:
    if isinstance(record, ExchangeRecord):
        return record.role is not None
    return isinstance(record, RenderingRecord | DroppedTextRecord)


def _bodies_of(record: Record) -> list[BodyAt]:
    if isinstance(record, RenderingRecord):
        return [record.body, *filter(None, [record.thumbnail])]
    return [record.body] if isinstance(record, ExchangeRecord | DroppedTextRecord) and record.body else []
