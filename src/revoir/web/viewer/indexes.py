"""`/web/*/URL` and `/web/*/PREFIX*`: the index of a URL's times, and of URLs. `2026*` is one year; `*2` is page 2."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from aiohttp import web

from revoir.archive.mutes import muted_places
from revoir.archive.read.url_index import Memento
from revoir.changes.folding import fold
from revoir.changes.timeline import compared_entries
from revoir.model.addresses.key_ranges import EVERY_KEY, Extent, key_ranges
from revoir.model.addresses.urls import typed_url
from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, Clock, Moment, exact_stamp, parse_moment, parse_period, to_datetime
from revoir.web import addresses
from revoir.web.reader import Reader
from revoir.web.responses import render
from revoir.web.viewer.links import not_stored
from revoir.web.viewer.moment_address import Asked

ROWS = 100
_SECONDS_TO_COMPARE = 0.1
_STAR = re.compile(r"([^*]*)\*([1-9]\d{0,5})?", re.ASCII)
_Row = TypeVar("_Row")


@dataclass(frozen=True, slots=True)
class _Paging:
    asked: Asked
    period: str
    number: int

    @property
    def offset(self) -> int:
        return (self.number - 1) * ROWS

    @property
    def within(self) -> Moment:
        if not self.period:
            return self.asked.all_time
        moment = parse_moment(self.period, self.asked.clock)
        since = parse_period(self.period)[0] if moment.since == BEGINNING else moment.since
        return Moment(moment.until, since, moment.clock)

    def rows(self, rows: Iterator[_Row]) -> list[_Row]:
        """This page's, and the first of the next."""
        return list(islice(rows, self.offset, self.offset + ROWS + 1))

    def page(self, number: int) -> str:
        return self.asked.address(f"{self.period}*{number if number > 1 else ''}", self.asked.target)

    def by_clock(self, clock: Clock) -> str:
        return addresses.under_web(clock, f"{self.period}*", self.asked.target)

    def times_of(self, url: str) -> str:
        return self.asked.address(f"{self.period}*", re.sub(r"\*$", "%2A", url))


@dataclass(frozen=True, slots=True)
class _Time:
    memento: Memento
    address: str
    day: str
    hour: str
    is_changed: bool


def index(request: web.Request, reader: Reader, asked: Asked) -> web.Response:
    star = _STAR.fullmatch(asked.when or "")
    if star is None:
        raise BadInputError(
            "An index is /web/*/URL, /web/2026*/URL for one period, or /web/*2/URL for its second page."
        )
    paging = _Paging(asked, star[1], int(star[2] or 1))
    return _urls(request, reader, paging) if asked.target.endswith("*") else _times(request, reader, paging)


def _urls(request: web.Request, reader: Reader, paging: _Paging) -> web.Response:
    typed = paging.asked.target.removesuffix("*")
    prefix = typed_url(typed.replace("%23/", "#/").replace("%23!", "#!")) if typed else ""
    keys = key_ranges(prefix, Extent.PREFIX)[0] if prefix else EVERY_KEY
    found = paging.rows(reader.archive.index.summaries(keys, paging.within))
    values = {"paging": paging, "prefix": prefix, "rows": found[:ROWS], "has_more": len(found) > ROWS}
    return render(request, "index_of_urls.html", 200 if found else 404, **values)


def _times(request: web.Request, reader: Reader, paging: _Paging) -> web.Response:
    stored, url = reader.archive.index, paging.asked.stored_url(reader)
    if url.endswith("%2A") and not stored.summary(url, paging.asked.all_time):
        url = url.removesuffix("%2A") + "*"
    summary = stored.summary(url, paging.within)
    if summary is None and not stored.summary(url, paging.asked.all_time):
        return not_stored(request, url)
    found = paging.rows(stored.mementos(url, paging.within, descending=True))
    is_page = reader.resolver.first_visit(url) is not None
    changed = {visit_id for page in reader.archive.pages.spellings(url) for visit_id in _changes(reader, page.id)}
    rows = [_time(paging.asked, memento, is_page, memento.visit_id in changed) for memento in found[:ROWS]]
    values = {"paging": paging, "url": url, "summary": summary, "rows": rows, "has_more": len(found) > ROWS}
    return render(request, "index_of_times.html", 200 if rows else 404, **values)


def _changes(reader: Reader, page_id: int) -> list[int]:
    """The visits that begin a row of the page's time line."""
    entries = compared_entries(reader.archive, page_id, _SECONDS_TO_COMPARE)
    return [row.visits[0].id for row in fold(entries, muted_places(reader.archive.database, page_id))[1:]]


def _time(asked: Asked, memento: Memento, is_page: bool, is_changed: bool) -> _Time:
    if memento.visit_id:
        address = addresses.visit(memento.visit_id)
    else:  # For a page, the viewer would show a visit in this exchange's place.
        address = asked.address(exact_stamp(memento.time) + ("id_" if is_page else ""), memento.url)
    local = to_datetime(memento.time).astimezone()
    return _Time(memento, address, f"{local:%A} {local.day} {local:%B %Y}", f"{local:%H:%M:%S}", is_changed)
