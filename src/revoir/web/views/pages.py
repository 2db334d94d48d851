"""The list of pages."""

from datetime import datetime

from aiohttp import web

from revoir.home.status import recording_problem
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.moments import LATEST, Clock, to_datetime
from revoir.model.stored import Page
from revoir.web import addresses
from revoir.web.addresses import ID
from revoir.web.reader import Reader
from revoir.web.responses import render, view

routes = web.RouteTableDef()

ROWS = 50


@routes.get("/")
@view
def pages(request: web.Request, reader: Reader) -> web.Response:
    total, start = reader.archive.pages.count(), request.query.get("start", "0")
    if not (start.isascii() and start.isdigit() and len(start) < 19):
        raise BadInputError("“start” must be the number of rows to skip.")
    offset = min(int(start), max(total - 1, 0))
    rows = list(reader.archive.pages.list(limit=ROWS, offset=offset))
    return render(
        request,
        "pages.html",
        rows=[
            (_day(page.last_visit), f"{_local(page.last_visit):%H:%M}", _address(reader, page), page) for page in rows
        ],
        total=total,
        offset=offset,
        newer=max(offset - ROWS, 0) if offset else None,
        older=offset + ROWS if offset + ROWS < total else None,
        is_paused=reader.user.settings().paused,
        problem=recording_problem(reader.user),
    )


@routes.get(f"/pages/{{page:{ID}}}/thumbnail")
@view
def thumbnail(request: web.Request, reader: Reader) -> web.Response:
    page = reader.archive.pages.get(int(request.match_info["page"]))
    if page is None or page.thumbnail_id is None:
        raise NotStoredError("The page has no thumbnail.")
    return web.Response(body=reader.archive.bodies.read(page.thumbnail_id), content_type="image/jpeg")


def _address(reader: Reader, page: Page) -> str:
    """A row opens its own page, also if the URL has since come to redirect, as to a login page."""
    latest = reader.resolver.page(page.url, LATEST)
    own = reader.archive.visits.as_of(page.id, LATEST, answered=True)
    if own and (latest is None or latest.page_id != page.id):
        return addresses.visit(own.id)
    clock = None if reader.user.settings().clock is Clock.SEEN else Clock.SEEN
    return addresses.under_web(clock, "last", page.url)


def _local(time: int) -> datetime:
    return to_datetime(time).astimezone()


def _day(time: int) -> str:
    day = _local(time).date()
    names = {0: "Today", 1: "Yesterday"}
    return names.get((datetime.now().date() - day).days, f"{day:%A} {day.day} {day:%B %Y}")
