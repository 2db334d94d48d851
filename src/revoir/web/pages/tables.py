"""The tables of pages and of sites, their filters, and the actions on a selection.

A table's filter, order and place are all kept in its address.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Self, TypeVar
from urllib.parse import urlencode

from aiohttp import web

from revoir.api.pages.finding import PageFinder, Screenful
from revoir.model.errors import BadInputError
from revoir.model.moments import Clock
from revoir.model.query.filter_fields import FIELDS
from revoir.model.query.filters import EVERYTHING, Filter, parse_filter
from revoir.web import addresses
from revoir.web.addresses import ID
from revoir.web.drafts import Draft
from revoir.web.forms import Form, form_view, selected_ids, whole_number
from revoir.web.guard.access import is_at_server, local_path
from revoir.web.pages.filter_builder import BuilderRow, builder_for, expression, tests_of
from revoir.web.reader import Reader
from revoir.web.responses import notice, redirect, render, view
from revoir.web.upkeep.forget import confirm_selection
from revoir.web.upkeep.purge import preview_pages
from revoir.web.upkeep.transfer import preview_selection

routes = web.RouteTableDef()

ROWS = 50
_Row = TypeVar("_Row")
_READY_MADE = {"Pinned": "pinned", "Changed": "changed", "With a note": 'note contains ""', "Not valid": "not valid"}
_TAGS_SHOWN = 12


@dataclass(frozen=True)
class Listing(Generic[_Row]):
    path: str
    text: str
    where: Filter | None  # None if the text has a `problem`.
    problem: BadInputError | None
    sort: str
    reverse: bool
    found: Screenful[_Row]

    @classmethod
    def asked(
        cls, request: web.Request, table: Callable[..., Screenful[_Row]], sorts: Collection[str], usual: str
    ) -> Self:
        query = request.query
        text, sort = query.get("where", ""), query.get("sort") or usual
        start = whole_number(query.get("start", "0"), "“start” must be the number of rows to skip.")
        if sort not in sorts:
            raise BadInputError(f"“sort” must be one of {', '.join(sorts)}.")
        reverse = bool(query.get("reverse"))
        try:
            where = parse_filter(text)
        except BadInputError as error:
            return cls(request.path, text, None, error, sort, reverse, Screenful([]))
        found = table(where, sort, reverse, ROWS, start, "wait" in query)
        return cls(request.path, text, where, None, sort, reverse, found)

    @property
    def descending(self) -> bool:
        return PageFinder.descends(self.sort, self.reverse)

    def address(self, **changes: object) -> str:
        return _table_address(self.path, **{"where": self.text, "sort": self.sort, "reverse": self.reverse} | changes)

    def sorted_by(self, sort: str) -> str:
        return self.address(sort=sort, reverse=sort == self.sort and not self.reverse)


class Action(NamedTuple):
    """`run` may answer with a response of its own, such as a file. Otherwise the table is shown again."""

    label: str
    run: Callable[[Reader, list[int], Form], web.Response | None]
    needs_tags: bool = False


def _tag(reader: Reader, page_ids: list[int], form: Form) -> None:
    if page_ids:
        reader.library.tag(page_ids, form.text("tags"), remove=form.text("action") == "untag")


def _pin(reader: Reader, page_ids: list[int], form: Form) -> web.Response | None:
    is_unpinning = form.text("action") == "unpin"
    if page_ids:
        reader.library.pin(page_ids, remove=is_unpinning)
    if not page_ids or is_unpinning or not is_at_server(form.request):
        return None
    if not (offer := reader.library.unreached_pictures(page_ids)).urls:
        return None
    return render(form.request, "pinned.html", offer=offer, back=_same_table(form))


# Enter in the box of tags presses the first.
ACTIONS = {
    "tag": Action("Tag", _tag, needs_tags=True),
    "untag": Action("Untag", _tag, needs_tags=True),
    "pin": Action("Pin", _pin),
    "unpin": Action("Unpin", _pin),
    "export": Action("Export…", preview_selection),
    "purge": Action("Purge…", preview_pages),
    "forget": Action("Forget…", confirm_selection),
}


def _table_address(path: str, **query: object) -> str:
    given = {name: 1 if value is True else value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def _table_values(reader: Reader, listing: Listing[Any]) -> dict[str, object]:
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
    return redirect(_table_address(path, where=where, sort=query.get("sort"), reverse=query.get("reverse")))


@routes.post("/filters")
@form_view
def save(form: Form, reader: Reader) -> web.Response:
    reader.library.save_filter(form.text("name"), form.text("where"), replace=False)
    return redirect(_table_address("/", where=reader.library.filter(form.text("name"))))


@routes.post("/filters/remove")
@form_view
def remove(form: Form, reader: Reader) -> web.Response:
    """The table goes on showing the filter, so it can be saved again."""
    return redirect(_table_address("/", where=reader.library.remove_filter(form.text("name"))))


@routes.get("/")
@view
def pages(request: web.Request, reader: Reader) -> web.Response:
    listing = Listing.asked(request, reader.library.page_table, reader.library.PAGE_SORTS, "last_visit")
    values = _table_values(reader, listing) | {"rows": listing.found.rows, "actions": ACTIONS, "tag_filter": tag_filter}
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


@routes.get("/sites")
@view
def sites(request: web.Request, reader: Reader) -> web.Response:
    listing = Listing.asked(request, reader.library.site_table, reader.library.SITE_SORTS, "pages")
    where = listing.where or EVERYTHING
    filters = [expression("and", [BuilderRow("site", "is", row.site)], where) for row in listing.found.rows]
    rows = [(row, _table_address("/", where=text)) for row, text in zip(listing.found.rows, filters, strict=True)]
    return render(request, "sites.html", 400 if listing.problem else 200, rows=rows, **_table_values(reader, listing))


@routes.post("/selection")
@form_view
def act(form: Form, reader: Reader) -> web.Response:
    action = ACTIONS.get(form.text("action"))
    if action is None:
        raise BadInputError(f"the actions are {', '.join(ACTIONS)}.")
    answer = action.run(reader, _selected(form, reader), form)
    return redirect(_same_table(form)) if answer is None else answer


@routes.post("/pictures")
@form_view
def fetch_pictures(form: Form, reader: Reader) -> web.Response:
    if not is_at_server(form.request):
        return notice(form.request, 403, "Only for whoever started Revoir", "This goes online from its machine.")
    back = local_path(form.text("back"))
    reader.drafts.hold(Draft(back, message=reader.library.fetch_pictures(selected_ids(form.all("page"))).sentence))
    return redirect(back)


def _same_table(form: Form) -> str:
    place = {name: value for name, value in form.pairs if name in ("where", "sort", "reverse", "start")}
    return _table_address("/", **place)


def _selected(form: Form, reader: Reader) -> list[int]:
    if form.all("all_matching"):
        return reader.library.page_ids(form.text("where"))
    if not form.all("page"):
        raise BadInputError("select at least one page.")
    return selected_ids(form.all("page"))
