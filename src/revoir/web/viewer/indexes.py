"""`/web/*/URL` and `/web/*/PREFIX*`: the index of a URL's times, and of URLs. `2026*` is one year; `*2` is page 2.

The CDX API gives the same to programs.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from aiohttp import web

from revoir.model.addresses.urls import typed_url
from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, Clock, Moment, exact_stamp, to_datetime
from revoir.model.moments.parsing import parse_moment, parse_period
from revoir.model.stored import Memento
from revoir.replay.cdx import cdx_answer, parse_query
from revoir.replay.mementos import urls_under
from revoir.web import addresses
from revoir.web.reader import Reader
from revoir.web.responses import render, view
from revoir.web.viewer.bodies import streamed_text
from revoir.web.viewer.moment_address import Asked
from revoir.web.viewer.viewer import not_stored

routes = web.RouteTableDef()

ROWS = 100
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


@routes.get("/cdx/search/cdx")
@view
def cdx(request: web.Request, reader: Reader) -> web.Response:
    query = parse_query(request.query.items(), reader.user.settings().clock)
    if query.shows_page_count:
        return web.Response(text="1\n")
    content_type = "application/json" if query.as_json else "text/plain; charset=utf-8"
    return streamed_text(cdx_answer(reader.resolver, query), content_type)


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
    found = paging.rows(urls_under(reader.resolver, prefix, paging.within))
    values = {"paging": paging, "prefix": prefix, "rows": found[:ROWS], "has_more": len(found) > ROWS}
    return render(request, "index_of_urls.html", 200 if found else 404, **values)


def _times(request: web.Request, reader: Reader, paging: _Paging) -> web.Response:
    line = paging.asked.mementos(reader)
    if line.url.endswith("%2A") and not line.summary():
        line = replace(line, url=line.url.removesuffix("%2A") + "*")
    url, summary = line.url, line.summary(paging.within)
    if summary is None and not line.summary():
        return not_stored(request, url)
    found = paging.rows(line.attempts(paging.within))
    is_page = reader.resolver.first_visit(url) is not None
    changed = reader.library.changed_visits(url)
    rows = [_time(paging.asked, memento, is_page, memento.visit_id in changed) for memento in found[:ROWS]]
    values = {"paging": paging, "url": url, "summary": summary, "rows": rows, "has_more": len(found) > ROWS}
    return render(request, "index_of_times.html", 200 if rows else 404, **values)


def _time(asked: Asked, memento: Memento, is_page: bool, is_changed: bool) -> _Time:
    if memento.visit_id:
        address = addresses.visit(memento.visit_id)
    else:  # For a page, the viewer would show a visit in this exchange's place.
        address = asked.address(exact_stamp(memento.time) + ("id_" if is_page else ""), memento.url)
    local = to_datetime(memento.time).astimezone()
    return _Time(memento, address, f"{local:%A} {local.day} {local:%B %Y}", f"{local:%H:%M:%S}", is_changed)
