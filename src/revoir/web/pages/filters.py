"""The filter above a table: building one, and saving it."""

from typing import Any

from aiohttp import web

from revoir.model.errors import BadInputError
from revoir.model.query.filter_fields import FIELDS
from revoir.model.query.filters import EVERYTHING, parse_filter
from revoir.web.forms import Form, form_view
from revoir.web.pages.filter_builder import BuilderRow, builder_for, expression, tests_of
from revoir.web.pages.listing import ROWS, Listing, table_address
from revoir.web.reader import Reader
from revoir.web.responses import redirect, view

routes = web.RouteTableDef()

_READY_MADE = {"Pinned": "pinned", "Changed": "changed", "With a note": 'note contains ""', "Not valid": "not valid"}
_TAGS_SHOWN = 12


def table_values(reader: Reader, listing: Listing[Any]) -> dict[str, object]:
    """What table_parts.html needs."""
    counts = reader.library.tags()
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)[:_TAGS_SHOWN]
    return {
        "listing": listing,
        "total": listing.found.total,
        "offset": listing.found.offset,
        "step": ROWS,
        "builder": builder_for(listing.where or EVERYTHING),
        "blank_row": BuilderRow(),
        "fields": {name: (field, list(tests_of(field))) for name, field in FIELDS.items()},
        "ready_made": _READY_MADE,
        "saved": reader.library.filters(),
        "tag_filters": {tag: tag_filter(tag) for tag in sorted(commonest)},
    }


def tag_filter(tag: str) -> str:
    return expression("and", [BuilderRow("tag", "is", tag)])


@routes.get("/filter")
@view
def build(request: web.Request, reader: Reader) -> web.Response:
    """Turns the builder's rows into an expression, so that a filtered table has one address."""
    query = request.query
    columns = [query.getall(name, []) for name in BuilderRow._fields]
    if len({len(column) for column in columns}) > 1:
        raise BadInputError(f"each row of a filter needs {', '.join(BuilderRow._fields)}.")
    where = expression(query.get("joiner", "and"), map(BuilderRow, *columns), parse_filter(query.get("rest", "")))
    path = "/sites" if query.get("table") == "/sites" else "/"
    return redirect(table_address(path, where=where, sort=query.get("sort"), reverse=query.get("reverse")))


@routes.post("/filters")
@form_view
def save(form: Form, reader: Reader) -> web.Response:
    reader.library.save_filter(form.text("name"), form.text("where"), replace=False)
    return redirect(table_address("/", where=reader.library.filter(form.text("name"))))


@routes.post("/filters/remove")
@form_view
def remove(form: Form, reader: Reader) -> web.Response:
    """The table goes on showing the filter, so it can be saved again."""
    return redirect(table_address("/", where=reader.library.remove_filter(form.text("name"))))
