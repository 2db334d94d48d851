"""Importing a WARC or ARC file: first its exchanges, then the visits that they make up."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import IO, BinaryIO

from revoir.archive.read.capture_queries import CaptureQueries
from revoir.archive.read.copies import last_exchange_id
from revoir.formats.importing.importer import Importer
from revoir.formats.visits.grouping import ListedPage, VisitMaker
from revoir.formats.visits.kinds import REFERRING_KINDS
from revoir.formats.warc.exchanges import exchange_of, referrer_of, url_of
from revoir.formats.warc.pairing import pairs
from revoir.formats.warc.records import Record, records
from revoir.model.addresses.urls import absolute, is_web
from revoir.model.captures import RENDERING_URN, ROUTE_FIELD
from revoir.model.errors import BadInputError
from revoir.model.stored import StoredBody
from revoir.model.text import counted
from revoir.model.values import Exchange, Kind, Via, Visit, new_uid
from revoir.protocol.messages import ImportedExchange
from revoir.record.intake.originals import Originals
from revoir.record.privacy.filter import PrivacyFilter

_UID = re.compile("[0-9a-f]{32}")


def read(file: BinaryIO, importer: Importer) -> None:
    loader = Loader(importer)
    try:
        loader.load(file)
    except BadInputError:
        loader.finish(VisitMaker(importer))
        raise
    loader.finish(VisitMaker(importer))


def uid_of(page_id: str) -> bytes:
    """In a file that Revoir wrote, a page's id is its visit's uid. Any other id gives a uid that no visit has."""
    return bytes.fromhex(page_id) if _UID.fullmatch(page_id) else new_uid()


class Loader:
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

    def _noting_writer(self, found: Iterable[Record]) -> Iterator[Record]:
        for record in found:
            if record.type == "warcinfo":
                self._is_ours = next(record.block.chunks()).startswith(b"software: Revoir ")
            yield record

    def _add(self, request_record: Record | None, answer: Record) -> None:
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
        elif not (url.startswith(RENDERING_URN) and self._originals.has_state(uid_of(page), exchange.seen)):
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

    def _is_held(self, exchange: Exchange, answer: Record) -> bool:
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
        uid = uid_of(page)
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

    def was_forgotten(self, page: ListedPage, page_id: str) -> bool:
        """Or is here already, in which case its records may have been left out with those of a forgotten one."""
        tombstones, visit = self._importer.tombstones, Visit(page.url, page.seen or 0, Via.IMPORT, uid=uid_of(page_id))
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
