"""The table of pages."""

from aiohttp import web

from revoir.model.moments import Clock
from revoir.web import addresses
from revoir.web.addresses import ID
from revoir.web.pages.filters import table_values, tag_filter
from revoir.web.pages.listing import Listing
from revoir.web.pages.selection import ACTIONS
from revoir.web.reader import Reader
from revoir.web.responses import redirect, render, view

routes = web.RouteTableDef()


@routes.get("/")
@view
def pages(request: web.Request, reader: Reader) -> web.Response:
    listing = Listing.asked(request, reader.library.page_table, reader.library.PAGE_SORTS, "last_visit")
    values = table_values(reader, listing) | {"rows": listing.found.rows, "actions": ACTIONS, "tag_filter": tag_filter}
    return render(request, "pages.html", 400 if listing.problem else 200, **values)


@routes.get(f"/pages/{{page:{ID}}}/open")
@view
def open_page(request: web.Request, reader: Reader) -> web.Response:
    """Finding what to show takes several look-ups, so it is done on the click and not for each row."""
    copy = reader.library.own_copy(int(request.match_info["page"]))
    clock = None if reader.user.settings().clock is Clock.SEEN else Clock.SEEN
    return redirect(addresses.visit(copy) if isinstance(copy, int) else addresses.under_web(clock, "last", copy))


@routes.get(f"/pages/{{page:{ID}}}/thumbnail")
@view
def thumbnail(request: web.Request, reader: Reader) -> web.Response:
    return web.Response(body=reader.library.thumbnail(int(request.match_info["page"])), content_type="image/jpeg")
