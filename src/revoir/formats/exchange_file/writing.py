"""Writing an exchange file."""

import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import astuple, replace
from typing import BinaryIO

import msgspec
import zstandard

from revoir.archive.db.scratch import Scratch
from revoir.archive.read import copies
from revoir.formats.exchange_file import records
from revoir.formats.exchange_file.parts import new_key, sealed
from revoir.formats.exchange_file.records import PART_BYTES, BodyAt, Record
from revoir.formats.exporting.export import LOST_BODY, Export
from revoir.formats.exporting.selection import RequestHeaders
from revoir.model import limits
from revoir.model.errors import DamageError
from revoir.model.gaps import is_damage
from revoir.model.http.body import Body
from revoir.model.packed import IdSet
from revoir.model.stored import StoredBody, StoredExchange, StoredVisit
from revoir.model.values import Role
from revoir.record.privacy.filter import shows_stand_in

_OFFSETS = PART_BYTES + 1  # An empty body may stand at the very end of a full part.


def write(job: Export, file: BinaryIO) -> None:
    key, encryption = new_key(job.passphrase) if job.passphrase else (None, None)
    with zipfile.ZipFile(file, "w") as zip_file:
        manifest = records.Manifest(records.VERSION, encryption)
        zip_file.writestr(zipfile.ZipInfo(records.MANIFEST), msgspec.json.encode(manifest))
        parts = _Parts(zip_file, key)
        for record in _Contents(job, parts):
            parts.add_record(record)
        parts.finish()


class _Parts:
    """Gathers records and bodies into numbered parts, so that a file shows neither their names nor their sizes."""

    def __init__(self, zip_file: zipfile.ZipFile, key: bytes | None) -> None:
        self._zip, self._key = zip_file, key
        self._compressor = zstandard.ZstdCompressor(write_checksum=True)
        self._records, self._bodies = bytearray(), bytearray()
        self._records_written = self._bodies_written = 0
        self._is_gathering = False
        self._places = Scratch()  # Each body's part and offset, as one number.

    def add_record(self, record: Record) -> None:
        if len(self._records) >= PART_BYTES:
            self._close_records()
        self._records += msgspec.json.encode(record) + b"\n"

    def add_body(self, body: Body) -> BodyAt:
        """If it is damaged, this raises DamageError and nothing is written."""
        if (place := self._places.get(body.sha256)) is None:
            if body.size > PART_BYTES:
                deque(body.chunks(), 0)  # A part cannot be taken back, so this is read twice.
            data = b"" if body.size > PART_BYTES else body.read()
            if len(self._bodies) + body.size > PART_BYTES:
                self._close_bodies()
            place = self._bodies_written * _OFFSETS + len(self._bodies)
            self._places.put(body.sha256, place)
            if body.size > PART_BYTES:
                self._write_bodies(body.chunks(), is_large=body.size > limits.GIB)
            else:
                self._bodies += data
                self._is_gathering = True
        return BodyAt(body.sha256.hex(), body.size, *divmod(place, _OFFSETS))

    def finish(self) -> None:
        self._close_bodies()
        self._close_records()

    def _close_records(self) -> None:
        self._write(records.records_part(self._records_written), [bytes(self._records)])
        self._records_written += 1
        self._records.clear()

    def _close_bodies(self) -> None:
        if self._is_gathering:
            self._write_bodies([bytes(self._bodies)])
            self._bodies.clear()
            self._is_gathering = False

    def _write_bodies(self, pieces: Iterable[bytes], *, is_large: bool = False) -> None:
        self._write(records.bodies_part(self._bodies_written), pieces, is_large=is_large)
        self._bodies_written += 1

    def _write(self, name: str, pieces: Iterable[bytes], *, is_large: bool = False) -> None:
        pieces = self._compressed(pieces)
        with self._zip.open(zipfile.ZipInfo(name), "w", force_zip64=is_large) as member:
            for piece in sealed(pieces, self._key, name) if self._key else pieces:
                member.write(piece)

    def _compressed(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        compressor = self._compressor.compressobj()
        yield from map(compressor.compress, pieces)
        yield compressor.flush()


class _Contents:
    """The records for a selection. Their bodies go to `parts` on the way."""

    def __init__(self, job: Export, parts: _Parts) -> None:
        self._job, self._parts = job, parts
        self._archive = job.archive
        self._pages = IdSet(job.chosen.page_ids)
        self._request_headers = RequestHeaders(job.chosen)

    def __iter__(self) -> Iterator[Record]:
        for listed in self._job.chosen.visits(self._job.progress):
            with self._archive.snapshot():  # It may still be open, or be purged meanwhile.
                if visit := self._archive.visits.get(listed.id):
                    yield self._visit(self._job.filter.visit(visit))
                    yield from self._contents_of(visit)
        with self._archive.snapshot():
            for exchange in self._job.chosen.loose_exchanges():
                yield self._exchange(exchange, None)
        for page_id in self._job.chosen.page_ids:
            marks = self._archive.annotations.of(page_id)
            changed, mutes = copies.note_time_and_mutes(self._archive, page_id)
            if (marks.pinned or marks.tags or marks.note or mutes) and (page := self._archive.pages.get(page_id)):
                url = self._job.filter.page_url(page_id, page.url)
                yield records.MarksRecord(url, marks.pinned, marks.tags, marks.note, changed, mutes)
        yield records.EndRecord()

    def _visit(self, visit: StoredVisit) -> Record:
        revision, led_by, leading_page = copies.revision_and_leader(self._archive, visit.id)
        made = self._archive.visits.provenance(visit.id)
        return records.VisitRecord(
            uid=visit.uid,
            url=visit.url,
            started=visit.started,
            via=visit.via,
            person=made.person,
            machine=made.machine,
            revision=revision,
            title=visit.title,
            dwell_ms=round(visit.dwell_seconds * 1000),
            window=astuple(visit.window) if visit.window else None,
            led_by=led_by if self._job.chosen.is_whole or (leading_page and leading_page in self._pages) else None,
            environment=self._archive.starts.environment(visit.id),
        )

    def _contents_of(self, visit: StoredVisit) -> Iterator[Record]:
        for component in self._archive.visits.components(visit.id):
            yield self._exchange(component.exchange, component.role)
        for one in self._archive.visits.renderings(visit.id):
            body_at, cleaned = self._shown(one.body, f"a rendering of {visit.url}", one.taken, visit.url)
            if body_at:
                shows_secret = cleaned and shows_stand_in(cleaned.read().decode())
                picture = (
                    copies.stored_body(self._archive, one.thumbnail_id)
                    if one.thumbnail_id and not shows_secret
                    else None
                )
                thumbnail = self._shown(picture, f"a thumbnail of {visit.url}", one.taken)[0] if picture else None
                yield records.RenderingRecord(one.taken, body_at, thumbnail, one.until)
        for seen, body in copies.dropped_bodies(self._archive, visit.id):
            if body_at := self._shown(body, f"text that {visit.url} removed", seen, visit.url)[0]:
                yield records.DroppedTextRecord(seen, body_at)

    def _shown(self, body: StoredBody, what: str, time: int, text_of: str = "") -> tuple[BodyAt | None, Body | None]:
        """Where it was written, and what was written in its place if it held a secret."""
        try:
            cleaned = self._job.filter.shown(body, text_of) if text_of else None
            return self._parts.add_body(cleaned or self._archive.bodies.lazy(body)), cleaned
        except DamageError:
            self._job.report_missing(what, time)
            return None, None

    def _exchange(self, stored: StoredExchange, role: Role | None) -> Record:
        stored = self._request_headers.applied_to(stored)
        try:
            exchange, cleaned = self._job.filter.exchange(stored)
            body = cleaned or (stored.body and self._archive.bodies.lazy(stored.body))
            body_at = self._parts.add_body(body) if body else None
        except DamageError:
            exchange, body_at = self._job.filter.exchange(replace(stored, body=None, error=LOST_BODY)).exchange, None
        if is_damage(exchange.error):
            self._job.report_missing(exchange.url, exchange.seen, exchange.error)
        return records.ExchangeRecord(
            role=role,
            url=exchange.url,
            method=exchange.method,
            seen=exchange.seen,
            kind=exchange.kind,
            status=exchange.status,
            error=str(exchange.error) if exchange.error else None,
            cause=exchange.error.code if exchange.error else None,
            request_digest=exchange.request_digest,
            request_headers=exchange.request_headers,
            headers=exchange.headers,
            body=body_at,
            redacted=exchange.redacted,
        )
