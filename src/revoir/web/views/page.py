"""A page's own view: its facts, time line, notes and related pages."""

from itertools import pairwise

from aiohttp import web

from revoir.changes.folding import Row, fold
from revoir.changes.strip import strip
from revoir.changes.timeline import compared_entries
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.stored import problem
from revoir.search.related import related_pages
from revoir.web.addresses import ID
from revoir.web.reader import Reader
from revoir.web.responses import render, view

routes = web.RouteTableDef()

_PAGE = f"/pages/{{page:{ID}}}"
_ROWS = 40
_RELATED = 6
_SECONDS_BEFORE_ANSWERING = 0.1
_SECONDS_PER_CATCH_UP = 1.0


@routes.get(_PAGE)
@view
def page(request: web.Request, reader: Reader) -> web.Response:
    archive, start = reader.archive, asked_number(request, "start") or 0
    shown = archive.pages.get(int(request.match_info["page"]))
    if shown is None:
        raise NotStoredError("The archive holds no such page.")
    entries = compared_entries(archive, shown.id, _SECONDS_BEFORE_ANSWERING)
    folded, is_unfolded = fold(entries), "unfolded" in request.query
    rows = [Row([entry], entry.differences or []) for entry in entries] if is_unfolded else folded
    return render(
        request,
        "page.html",
        page=shown,
        entries=entries,
        cells=strip(folded),
        rows=rows[::-1][start : start + _ROWS],
        previous={entry.shown.id: before for before, entry in pairwise(entries)},
        later={entry.shown.id: count for count, entry in enumerate(reversed(entries))},
        newer=max(start - _ROWS, 0) if start else None,
        older=start + _ROWS if start + _ROWS < len(rows) else None,
        is_unfolded=is_unfolded,
        can_fold=len(folded) < len(entries),
        pending=sum(entry.differences is None for entry in entries[1:]),
        problem=problem,
        marks=archive.annotations.of(shown.id),
        related=related_pages(archive, shown.id, _RELATED),
    )


@routes.get(f"{_PAGE}/pending")
@view
def pending(request: web.Request, reader: Reader) -> web.Response:
    """Compares some more versions, and says how many are left."""
    entries = compared_entries(reader.archive, int(request.match_info["page"]), _SECONDS_PER_CATCH_UP)
    return web.json_response({"pending": sum(entry.differences is None for entry in entries[1:])})


def asked_number(request: web.Request, name: str) -> int | None:
    text = request.query.get(name)
    if text is not None and not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise BadInputError(f"`{name}` must be a whole number.")
    return None if text is None else int(text)
