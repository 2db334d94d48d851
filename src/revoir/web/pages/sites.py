"""Pages, grouped by site."""

from aiohttp import web

from revoir.model.query.filters import EVERYTHING
from revoir.web.pages.filter_builder import BuilderRow, expression
from revoir.web.pages.filters import table_values
from revoir.web.pages.listing import Listing, table_address
from revoir.web.reader import Reader
from revoir.web.responses import render, view

routes = web.RouteTableDef()


@routes.get("/sites")
@view
def sites(request: web.Request, reader: Reader) -> web.Response:
    listing = Listing.asked(request, reader.library.site_table, reader.library.SITE_SORTS, "pages")
    rows = [
        (
            row,
            table_address(
                "/", where=expression("and", [BuilderRow("site", "is", row.site)], listing.where or EVERYTHING)
            ),
        )
        for row in listing.found.rows
    ]
    return render(request, "sites.html", 400 if listing.problem else 200, rows=rows, **table_values(reader, listing))
