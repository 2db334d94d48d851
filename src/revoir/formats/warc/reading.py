"""Importing a WARC, ARC or WACZ file: first its exchanges, then the visits that they make up."""

import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import IO, BinaryIO

from revoir.archive.read.capture_queries import CaptureQueries
from revoir.archive.read.copies import last_exchange_id
from revoir.formats.importing.files import open_zip
from revoir.formats.importing.importer import Importer
from revoir.formats.warc.exchanges import exchange_of, parse_date, referrer_of, url_of
from revoir.formats.warc.records import WarcRecord, pairs, records
from revoir.formats.warc.visits import VisitMaker, WaczPage
from revoir.model import limits
from revoir.model.addresses.urls import absolute, is_web, normalised
from revoir.model.errors import BadInputError
from revoir.model.http.purposes import REFERRING_KINDS
from revoir.model.stored import StoredBody
from revoir.model.text import counted, well_formed
from revoir.model.values import RENDERING_URN, ROUTE_FIELD, Exchange, Kind, Via, Visit, new_uid
from revoir.protocol.messages import ImportedExchange
from revoir.record.intake.originals import Originals
from revoir.record.privacy.filter import PrivacyFilter

_UID = re.compile("[0-9a-f]{32}")
_WARC = re.compile(r"archive/.+\.w?arc(?:\.gz)?", re.IGNORECASE)
_PAGE_LIST = re.compile(r"pages/.+\.jsonl")


def read(file: BinaryIO, importer: Importer) -> None:
    loader = _Loader(importer)
    try:
        loader.load(file)
    except BadInputError:
        loader.finish(VisitMaker(importer))
        raise
    loader.finish(VisitMaker(importer))


def read_wacz(file: IO[bytes], importer: Importer, depth: int = 0) -> None:
    """A zip of WARCs with a list of pages, or a zip of other WACZ files. A damaged member does not stop the others."""
    with open_zip(file, depth) as opened:
        members = [name for name in opened.namelist() if _WARC.fullmatch(name) or name.lower().endswith(".wacz")]
        if not members:
            raise BadInputError("it has a datapackage.json, but no WARC in archive/.")
        loader = _Loader(importer)
        loader.exclude(
            page_id for page, page_id in _pages(opened) if page and page_id and not importer.allows(page.url)
        )
        problems = [problem for name in members if (problem := _load(opened, name, loader, importer, depth))]
        visits = VisitMaker(importer)
        _add_listed(opened, loader, visits, importer)
        loader.finish(visits)
    if problems:
        raise BadInputError(" ".join(problems))


class _Loader:
    """Hands exchanges to the importer, but none that an excluded or forgotten page asked for."""

    def __init__(self, importer: Importer) -> None:
        self._importer = importer
        self._privacy = PrivacyFilter(importer.archive.secrets)  # To spell addresses as they were when forgotten.
        self._unusable: Counter[str] = Counter()
        self._excluded: set[int] = set()  # Hashes of page ids, and of URLs that may be referrers.
        self._forgotten: set[bytes] = set()
        self._is_ours = False
        self._originals = Originals(importer.archive, last_exchange_id(importer.archive))
        self._held: dict[int | None, StoredBody] = {}  # The bodies of records that were passed over, for revisits.
        self._revisited: tuple[int, int] | None = None

    def exclude(self, page_ids: Iterable[str]) -> None:
        self._excluded.update(map(hash, page_ids))

    def load(self, file: IO[bytes]) -> None:
        for request, answer in pairs(self._noting_writer(records(file))):
            try:
                self._add(request, answer)
            except BadInputError as error:
                self._unusable[str(error)] += 1

    def _noting_writer(self, found: Iterable[WarcRecord]) -> Iterator[WarcRecord]:
        for record in found:
            if record.type == "warcinfo":
                self._is_ours = next(record.block.chunks()).startswith(b"software: Revoir ")
            yield record

    def _add(self, request_record: WarcRecord | None, answer: WarcRecord) -> None:
        if not (url := url_of(answer)):
            return
        exchange = exchange_of(url, request_record, answer, self._importer)
        referrer, page = referrer_of(exchange.request, answer), answer.field("warc-page-id")
        if url.startswith("http") and not self._importer.allows(url):
            if exchange.kind is Kind.DOCUMENT:
                self._importer.tally.refused += 1
                self._leave_out(url, page)
        elif self._was_forgotten(exchange, page, answer.field(ROUTE_FIELD.lower())):
            if exchange.kind is Kind.DOCUMENT:
                self._leave_out(url, page)
        elif exchange.kind is not Kind.DOCUMENT and self._is_excluded(referrer, page):
            if exchange.kind in REFERRING_KINDS:
                self._excluded.add(hash(url))
        elif self._is_ours and not page and self._is_held(exchange, answer):
            self._importer.tally.exchanges += 1
        elif not (url.startswith(RENDERING_URN) and self._originals.has_state(_uid_of(page), exchange.seen)):
            self._excluded.discard(hash(url))
            if exchange.kind is Kind.DOCUMENT:
                self._excluded.discard(hash(absolute(url, "/")))
            if answer.type == "revisit":
                times = (exchange.seen, *(self._revisited or ()))
                self._revisited = min(times), max(times)
            if self._importer.tombstones.exist:
                self._privacy.read_ahead(exchange)
            whole, is_counted = self._with_held_body(exchange), not url.startswith(RENDERING_URN)
            self._importer.add(ImportedExchange(whole, was_kept=self._is_ours, is_counted=is_counted))

    def _is_held(self, exchange: Exchange, answer: WarcRecord) -> bool:
        """For an exchange of no visit, whose copy nothing would later find to be surplus."""
        sha256 = None
        with suppress(ValueError):
            sha256 = bytes.fromhex(answer.field("warc-payload-digest").removeprefix("sha256:"))
        ours = self._originals.held(exchange, sha256)
        if ours and ours.body and exchange.capture:
            self._held[exchange.capture.record] = ours.body
        return ours is not None

    def _with_held_body(self, exchange: Exchange) -> Exchange:
        capture = exchange.capture
        if not (capture and capture.is_revisit and (body := self._held.get(capture.payload.record))):
            return exchange
        whole = self._importer.archive.bodies.lazy(body)
        return replace(exchange, body=whole, capture=replace(capture, is_revisit=False))

    def _leave_out(self, url: str, page: str) -> None:
        """With what that document loads. Requests to other sites name only its origin."""
        self._excluded.update(map(hash, filter(None, (page, url, absolute(url, "/")))))

    def _was_forgotten(self, exchange: Exchange, page: str, route: str) -> bool:
        importer, url = self._importer, exchange.request.url
        if not importer.tombstones.exist:
            return False
        uid = _uid_of(page)
        is_document = exchange.kind is Kind.DOCUMENT and (exchange.status or 0) // 100 != 3
        route = url.removeprefix(RENDERING_URN) if url.startswith(RENDERING_URN) else route
        is_route = is_web(route) and "#" in route
        visit = self._privacy.visit(Visit(route if is_route else url, exchange.seen, Via.IMPORT, uid=uid))
        is_named = (is_document or is_route) and importer.tombstones.has_visit(visit)
        # An earlier release's file does not say which route a document was opened at.
        may_be = is_document and not route and importer.tombstones.may_have_route(visit)
        if importer.tombstones.has_uid(uid) or is_named or may_be:
            importer.tally.deleted += uid not in self._forgotten
            self._forgotten.add(uid)
            return True
        if is_document and exchange.capture and exchange.capture.is_revisit and importer.archive.visits.page_of(uid):
            importer.tally.visits += 1  # It is here already, and the record that holds its body may have been left out.
            return True
        return url.startswith(RENDERING_URN) and importer.tombstones.is_cut_before(uid, exchange.seen)

    def was_forgotten(self, page: WaczPage, page_id: str) -> bool:
        """Or is here already, in which case its records may have been left out with those of a forgotten one."""
        tombstones, visit = self._importer.tombstones, Visit(page.url, page.seen or 0, Via.IMPORT, uid=_uid_of(page_id))
        return tombstones.exist and (
            bool(self._importer.archive.visits.page_of(visit.uid)) or tombstones.has_visit(self._privacy.visit(visit))
        )

    def _is_excluded(self, referrer: str | None, page: str) -> bool:
        if hash(page) in self._excluded:
            return True
        return referrer is not None and (hash(referrer) in self._excluded or not self._importer.allows(referrer))

    def finish(self, visits: VisitMaker) -> None:
        visits.finish()
        for cause, count in self._unusable.items():
            self._importer.warn(f"{counted(count, 'record')} left out: {cause}.")
        if self._revisited and (count := CaptureQueries(self._importer.archive).awaiting(self._revisited)):
            self._importer.warn(
                f"The original of {counted(count, 'revisit')} is absent. Import the file that holds it to fill the gap."
            )


def _uid_of(page_id: str) -> bytes:
    """In a file that Revoir wrote, a page's id is its visit's uid. Any other id gives a uid that no visit has."""
    return bytes.fromhex(page_id) if _UID.fullmatch(page_id) else new_uid()


def _load(opened: zipfile.ZipFile, name: str, loader: _Loader, importer: Importer, depth: int) -> str | None:
    try:
        with opened.open(name) as member:
            if _WARC.fullmatch(name):
                _check_member(member)
                loader.load(member)
            else:
                read_wacz(member, importer, depth + 1)
    except (BadInputError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        return f"in {name!r}: {str(error).rstrip('.') or 'it is cut short'}."
    return None


def _check_member(member: IO[bytes]) -> None:
    """The zip's checksum comes at the member's end, too late to keep altered bodies out."""
    if member.read(2) != b"\x1f\x8b":  # Gzip has checksums of its own.
        while member.read(limits.MIB):
            pass
    member.seek(0)


def _add_listed(opened: zipfile.ZipFile, loader: _Loader, visits: VisitMaker, importer: Importer) -> None:
    absent = unreadable = 0
    for page, page_id in _pages(opened):
        if page is None:
            unreadable += 1
        elif importer.allows(page.url) and not loader.was_forgotten(page, page_id):
            absent += not visits.listed(page)
    if absent:
        importer.warn(f"No record was found for {counted(absent, 'listed page')}.")
    if unreadable:
        importer.warn(f"{counted(unreadable, 'line')} of the list of pages could not be read.")


def _line_starts(file: IO[bytes]) -> Iterator[bytes]:
    """Each line, cut at the limit."""
    while start := file.readline(limits.LISTED_PAGE_BYTES):
        piece = start
        while piece and not piece.endswith(b"\n"):
            piece = file.readline(limits.LISTED_PAGE_BYTES)
        yield start


def _pages(opened: zipfile.ZipFile) -> Iterator[tuple[WaczPage | None, str]]:
    """Each web page and its id; None for a line that cannot be read."""
    for name in filter(_PAGE_LIST.fullmatch, opened.namelist()):
        with opened.open(name) as file:
            for line in _line_starts(file):
                try:
                    entry = json.loads(line) if line.strip() else {}
                except (ValueError, RecursionError):
                    entry = None
                if not isinstance(entry, dict):
                    yield None, ""
                elif url := normalised(well_formed(str(entry.get("url")))):
                    seen = parse_date(str(entry.get("ts") or entry.get("timestamp")))
                    yield WaczPage(url, seen, str(entry.get("title") or "")), str(entry.get("id") or "")
