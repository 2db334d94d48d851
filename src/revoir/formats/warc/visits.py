"""Working out pages and visits from exchanges that are already stored.

The archive notes which documents await this, so memory is flat and an interrupted run loses nothing.
"""

from dataclasses import dataclass
from datetime import datetime

from revoir.archive.read.capture_queries import CaptureQueries
from revoir.archive.removal.delete import in_batches
from revoir.formats.importing.importer import Importer, derived_uid
from revoir.formats.warc.components import ComponentFinder
from revoir.model import limits
from revoir.model.addresses.urls import is_web, page_url, without_fragment
from revoir.model.http import purposes
from revoir.model.http.headers import header
from revoir.model.markup.sources import outline
from revoir.model.moments import DAY, from_datetime
from revoir.model.stored import StoredExchange
from revoir.model.values import RENDERING_URN, UNTIL_FIELD, Kind, Rendering, Request, Via, Visit, name_of
from revoir.protocol.messages import ImportedRendering, Placed, Surplus
from revoir.replay.resolver import redirect_target

_AT_ONCE = 50
_REMOVED_AT_ONCE = 200
_ANY_TIME = 1000 * 366 * DAY


@dataclass(frozen=True, slots=True)
class WaczPage:
    """A page that a file says it holds."""

    url: str
    seen: int | None
    title: str


class VisitMaker:
    def __init__(self, importer: Importer) -> None:
        self._importer = importer
        self._archive = importer.archive
        self._captures = CaptureQueries(importer.archive)
        self._finder = ComponentFinder(importer.archive)
        self._frame_ids: set[int] = set()
        self._surplus: set[int] = set()  # Exchanges that the archive has in a better form.
        self._unstored: set[str] = set()  # The URLs of the pages that were placed since the last flush.
        self._flush()

    def _flush(self) -> None:
        self._importer.flush()
        self._unstored.clear()

    def listed(self, page: WaczPage) -> bool:
        """Whether its source was found."""
        url = self._archive.secrets.url(page.url)
        when, within = (0, _ANY_TIME) if page.seen is None else (page.seen, DAY)
        for _ in range(limits.REDIRECTS):
            if not (source := self._captures.nearest(name_of(without_fragment(url)), when, within)):
                return False
            if not (target := redirect_target(source)):
                self._place(source, page_url(url), page.title)
                return True
            url, when, within = self._archive.secrets.url(target), source.seen, DAY
        return False

    def finish(self) -> None:
        """Every other document that a person could have viewed is a page too."""
        self._flush()
        while documents := self._captures.pending(_AT_ONCE):
            for document in documents:
                self._consider(document)
            self._flush()
            self._frame_ids.clear()
        self._remove_surplus()
        for states in self._captures.unclaimed_renderings():
            self._place_route(states)
        self._remove_surplus()

    def _remove_surplus(self) -> None:
        for batch in in_batches(self._surplus, _REMOVED_AT_ONCE):
            self._importer.add(Surplus(batch))
        self._flush()
        self._surplus.clear()

    def _place_route(self, states: list[StoredExchange]) -> None:
        """Nothing was fetched at the URL of a single-page app's route, so only its states tell of it."""
        url, started = states[0].url.removeprefix(RENDERING_URN), states[0].seen
        if self._captures.has_state(url, started) or not self._importer.allows(url):
            self._surplus.update(record.id for record in states)
        elif is_web(url) and (document := self._captures.open_document(url, started)):
            uid = derived_uid("route", url, started)
            visit = Visit(url, started, Via.IMPORT, led_by=document, continues=document, uid=uid)
            self._importer.visit(visit)
            self._add_renderings(visit, states)
            self._flush()

    def _consider(self, document: StoredExchange) -> None:
        urls = {visit.url for visit in self._captures.visits_of(document.id)}
        if not urls and _is_page(document) and document.id not in self._frame_ids:
            urls = {document.url}
        for url in sorted(urls):
            self._place(document, url)
        if not urls:
            self._importer.add(Placed(document.id))

    def _place(self, source: StoredExchange, url: str, title: str = "") -> None:
        # What is found for this page depends on its earlier visits, and on the page that led to it.
        if self._unstored & {source.url, url, header(source.request_headers, "referer")}:
            self._flush()
        parts, marks = self._finder.parts(source), self._captures.marks(source.id)
        states = self._captures.renderings(url, source, limits.RENDERINGS_PER_VISIT)
        via = Via.CRAWL if marks.is_crawl else Via.IMPORT
        if self._captures.was_exported(source.id):
            self._surplus.update(parts.roles, (record.id for record in states))
            self._importer.tally.visits += via.is_visit
            self._importer.add(Placed(source.id))
            return
        known = next((visit for visit in self._captures.visits_of(source.id) if visit.url == url), None)
        uid = known.uid if known else derived_uid("warc", url, source.seen, marks.record)
        title = title or (known and known.title) or self._title(states[-1] if states and not source.body else source)
        visit = Visit(url, source.seen, via, title, led_by=self._leader(source), uid=uid)
        self._frame_ids.update(parts.frame_ids)
        self._importer.visit(visit)
        self._add_renderings(visit, states)
        self._importer.add(Placed(source.id, uid, parts.roles, parts.wanted, parts.frame_ids))
        self._unstored |= {source.url, url}
        if parts.frame_ids:
            self._flush()
        if known and marks.is_from_earlier_file and self._importer.allows(url):
            self._importer.tally.visits -= via.is_visit

    def _add_renderings(self, visit: Visit, records: list[StoredExchange]) -> None:
        self._surplus.update(record.id for record in records)
        if self._captures.has_rendering(visit.uid):
            return
        for record in records:
            if record.body and not record.error and record.body.size <= limits.PARSED_BYTES:
                html = self._archive.bodies.read(record.body.id).decode(errors="replace")
                self._importer.add(ImportedRendering(Rendering(html, record.seen, until=_shown_until(record)), visit))

    def _title(self, source: StoredExchange) -> str:
        if not source.body or source.media_type not in ("", *purposes.HTML_TYPES):
            return ""
        return outline(
            source.url, self._archive.bodies.stream(source.body.id, 0, limits.MIB), source.content_type
        ).title

    def _leader(self, source: StoredExchange) -> bytes | None:
        referrer = header(source.request_headers, "referer")
        return self._captures.leader(referrer, source.seen, DAY) if referrer else None


def _is_page(document: StoredExchange) -> bool:
    request = Request(document.url, method=document.method, headers=document.request_headers)
    is_shown = not document.is_redirect and document.method in ("GET", "POST")
    is_unseen = purposes.is_prefetch(request) or purposes.gives_no_visit(request, document.status)
    return document.kind is Kind.DOCUMENT and is_shown and not is_unseen


def _shown_until(record: StoredExchange) -> int | None:
    try:
        return from_datetime(datetime.fromisoformat(header(record.headers, UNTIL_FIELD.lower()) or ""))
    except (ValueError, OverflowError):
        return None
