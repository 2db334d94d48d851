"""A page's own view, with its time line, pin, tags and note, and two of its versions compared."""

import re
from dataclasses import fields
from itertools import pairwise

from aiohttp import web

from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.web import addresses
from revoir.web.addresses import ID
from revoir.web.drafts import Draft
from revoir.web.forms import Form, form_view, whole_number
from revoir.web.guard.access import is_at_server
from revoir.web.reader import Reader
from revoir.web.responses import notice, redirect, render, view

routes = web.RouteTableDef()

_PAGE = f"/pages/{{page:{ID}}}"
_ROWS = 40
_SECONDS_PER_CATCH_UP = 1.0
_MERGED = "This note was changed elsewhere while you typed. It now holds both texts."
_PARTS = ("text", "seen", "components")


@routes.get(_PAGE)
@view
def page(request: web.Request, reader: Reader) -> web.Response:
    start, is_unfolded = _asked_number(request, "start") or 0, "unfolded" in request.query
    found = reader.library.overview(int(request.match_info["page"]), is_unfolded)
    values = {field.name: getattr(found, field.name) for field in fields(found)} | {
        "events": found.events[::-1][start : start + _ROWS],
        "picked": [row.entries[-1].shown.id for row in found.rows[-2:]],
        "previous": {entry.shown.id: before for before, entry in pairwise(found.entries)},
        "later": {entry.shown.id: count for count, entry in enumerate(reversed(found.entries))},
        "newer": max(start - _ROWS, 0) if start else None,
        "older": start + _ROWS if start + _ROWS < len(found.events) else None,
    }
    offer = reader.library.unreached_pictures([found.page.id]) if found.marks.pinned and is_at_server(request) else None
    return render(request, "page.html", 200, is_unfolded=is_unfolded, offer=offer, **values)


@routes.get(f"{_PAGE}/pending")
@view
def pending(request: web.Request, reader: Reader) -> web.Response:
    """Compares some more versions, and says how many are left."""
    left = reader.library.compare_pending(int(request.match_info["page"]), _SECONDS_PER_CATCH_UP)
    return web.json_response({"pending": left})


@routes.post(f"{_PAGE}/mutes")
@form_view
def mute(form: Form, reader: Reader) -> web.Response:
    """`page` and `site` name a place to mute. `unmute` names the page that a mute was made on, then its place."""
    page_id = int(form.request.match_info["page"])
    if form.all("unmute"):
        if not (named := re.fullmatch(rf"({ID}) (\w+)", form.text("unmute"))):
            raise BadInputError("that names no muted part.")
        reader.library.unmute(int(named[1]), named[2])
    else:
        is_site_wide = bool(form.all("site"))
        reader.library.mute(page_id, form.text("site" if is_site_wide else "page"), site_wide=is_site_wide)
    return redirect(f"/pages/{page_id}#timeline")


def _asked_number(request: web.Request, name: str) -> int | None:
    text = request.query.get(name)
    return None if text is None else whole_number(text, f"`{name}` must be a whole number.")


@routes.post(f"{_PAGE}/{{mark:pin|tags|note}}")
@form_view
def annotate(form: Form, reader: Reader) -> web.Response:
    """Each of the buttons also saves a note that has been typed."""
    library, mark = reader.library, form.request.match_info["mark"]
    page_id = int(form.request.match_info["page"])
    address, saved = f"/pages/{page_id}", library.note(page_id).note
    if mark == "pin":
        library.pin([page_id], remove=not form.text("pinned"))
    elif mark == "tags":
        removed = form.all("remove")
        library.tag([page_id], removed or form.text("add"), remove=bool(removed))
    was = next(iter(form.all("was.note")), saved)
    if (mark == "note" or form.all("note")) and library.edit_note(page_id, form.text("note"), was):
        reader.drafts.hold(Draft(address, message=_MERGED))
    return redirect(address)


@routes.get("/compare")
@view
def comparison(request: web.Request, reader: Reader) -> web.Response:
    part = request.query.get("show", "text")
    if part not in _PARTS:
        raise BadInputError(f"`show` is one of {', '.join(_PARTS)}.")
    old, new, page = (_asked_number(request, name) for name in ("old", "new", "page"))
    if old is not None and new is not None:
        found = reader.library.compare_visits(old, new)
    elif page is not None:
        found = reader.library.compare_latest(page)
    else:
        return notice(request, 200, "Compare", "Pick two versions on a page's time line.", ("All pages", "/"))
    earlier, later = reader.library.copies_around(found)
    documents = [
        addresses.document(str(side.visit.id), side.rendering.id if side.rendering else addresses.SOURCE)
        for side in (found.old, found.new)
    ]
    values = {"part": part, "documents": documents, "earlier": earlier, "later": later, "most_rows": limits.LISTED_ROWS}
    return render(request, "compare.html", 200, comparison=found, **values)
