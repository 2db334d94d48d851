"""Pages, grouped by site."""

from aiohttp import web

from revoir.archive.read.pages import SITE_SORTS
from revoir.model.query.filters import EVERYTHING
from revoir.web.pages.filter_builder import Row, expression
from revoir.web.pages.filters import table_values
from revoir.web.pages.listing import ROWS, Listing, table_address
from revoir.web.reader import Reader
from revoir.web.responses import render, view

routes = web.RouteTableDef()


@routes.get("/sites")
@view
def sites(request: web.Request, reader: Reader) -> web.Response:
    listing = Listing.asked(request, reader.archive, SITE_SORTS, "pages")
    found = reader.archive.pages.sites(listing.where, listing.sort, listing.descending) if listing.where else []
    rows = [
        (row, table_address("/", where=expression("and", [Row("site", "is", row.site)], listing.where or EVERYTHING)))
        for row in found[listing.offset(len(found)) :][:ROWS]
    ]
    values = table_values(reader, listing, len(found))
    return render(request, "sites.html", 400 if listing.problem else 200, rows=rows, **values)
