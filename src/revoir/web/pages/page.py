"""A page's own view: its facts, time line, notes and related pages."""

import re
from dataclasses import fields
from itertools import pairwise

from aiohttp import web

from revoir.model.errors import BadInputError
from revoir.web.addresses import ID
from revoir.web.forms import Form, form_view
from revoir.web.reader import Reader
from revoir.web.responses import redirect, render, view

routes = web.RouteTableDef()

_PAGE = f"/pages/{{page:{ID}}}"
_ROWS = 40
_SECONDS_PER_CATCH_UP = 1.0


@routes.get(_PAGE)
@view
def page(request: web.Request, reader: Reader) -> web.Response:
    start, is_unfolded = asked_number(request, "start") or 0, "unfolded" in request.query
    found = reader.library.overview(int(request.match_info["page"]), is_unfolded)
    values = {field.name: getattr(found, field.name) for field in fields(found)} | {
        "events": found.events[::-1][start : start + _ROWS],
        "picked": [row.entries[-1].shown.id for row in found.rows[-2:]],
        "previous": {entry.shown.id: before for before, entry in pairwise(found.entries)},
        "later": {entry.shown.id: count for count, entry in enumerate(reversed(found.entries))},
        "newer": max(start - _ROWS, 0) if start else None,
        "older": start + _ROWS if start + _ROWS < len(found.events) else None,
    }
    return render(request, "page.html", 200, is_unfolded=is_unfolded, **values)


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


def asked_number(request: web.Request, name: str) -> int | None:
    text = request.query.get(name)
    if text is not None and not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise BadInputError(f"`{name}` must be a whole number.")
    return None if text is None else int(text)
