"""The table of pages."""

from aiohttp import web

from revoir.archive.read.pages import SORT_COLUMNS
from revoir.changes.counts import VersionCounter
from revoir.model.errors import NotStoredError
from revoir.model.moments import LATEST, Clock
from revoir.model.stored import Page
from revoir.web import addresses
from revoir.web.addresses import ID
from revoir.web.pages.filters import table_values, tag_filter
from revoir.web.pages.listing import ROWS, Listing
from revoir.web.pages.selection import ACTIONS
from revoir.web.reader import Reader
from revoir.web.responses import redirect, render, view

routes = web.RouteTableDef()


@routes.get("/")
@view
def pages(request: web.Request, reader: Reader) -> web.Response:
    listing, archive = Listing.asked(request, reader.archive, SORT_COLUMNS, "last_visit"), reader.archive
    total, rows = 0, []
    if listing.where and (total := archive.pages.count(listing.where)):
        rows = list(archive.pages.list(listing.sort, listing.descending, ROWS, listing.offset(total), listing.where))
    return render(
        request,
        "pages.html",
        400 if listing.problem else 200,
        rows=VersionCounter(archive).counted(rows),
        marks=archive.annotations.of_pages([page.id for page in rows]),
        actions=ACTIONS,
        tag_filter=tag_filter,
        **table_values(reader, listing, total),
    )


@routes.get(f"/pages/{{page:{ID}}}/open")
@view
def open_page(request: web.Request, reader: Reader) -> web.Response:
    """Finding what to show takes several look-ups, so it is done on the click and not for each row."""
    page = reader.archive.pages.get(int(request.match_info["page"]))
    if page is None:
        raise NotStoredError("The archive has no such page.")
    return redirect(_address(reader, page))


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
    own = reader.archive.visits.as_of(page.id, LATEST, copies_only=True)
    if own and (latest is None or latest.page_id != page.id):
        return addresses.visit(own.id)
    clock = None if reader.user.settings().clock is Clock.SEEN else Clock.SEEN
    return addresses.under_web(clock, "last", page.url)
