"""A page's own view: its facts, time line, notes and related pages."""

import re
from functools import partial
from itertools import pairwise

from aiohttp import web

from revoir.archive.mutes import Mute, add_mute, mutes_for, remove_mute
from revoir.archive.read.failures import failures
from revoir.archive.write.redraws import with_kept_redraws
from revoir.changes.folding import Row, fold, with_outages
from revoir.changes.muting import muted_parts
from revoir.changes.strip import strip
from revoir.changes.timeline import compared_entries
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.moments import END
from revoir.search.related import related_pages
from revoir.web.addresses import ID
from revoir.web.forms import Form, form_view
from revoir.web.reader import Reader
from revoir.web.responses import redirect, render, view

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
    mutes, failed = mutes_for(archive.database, shown.id), failures(archive, shown.id)
    muted = {mute.place for mute in mutes}
    folded, is_unfolded = fold(entries, muted), "unfolded" in request.query
    rows = [Row([entry], entry.differences or []) for entry in entries] if is_unfolded else folded
    events = with_outages(rows, failed)[::-1]
    return render(
        request,
        "page.html",
        page=with_kept_redraws(archive.database, [shown])[0],
        entries=entries,
        cells=strip(folded, failed),
        events=events[start : start + _ROWS],
        picked=[row.entries[-1].shown.id for row in rows[-2:]],
        previous={entry.shown.id: before for before, entry in pairwise(entries)},
        later={entry.shown.id: count for count, entry in enumerate(reversed(entries))},
        newer=max(start - _ROWS, 0) if start else None,
        older=start + _ROWS if start + _ROWS < len(events) else None,
        is_unfolded=is_unfolded,
        can_fold=len(folded) < len(entries),
        pending=sum(entry.differences is None for entry in entries[1:]),
        last_failure=failed[-1] if failed and (not entries or failed[-1].time > entries[-1].shown.started) else None,
        count_states=partial(archive.visits.states.count, up_to=END),
        muted=muted,
        muted_parts=muted_parts(archive, mutes),
        marks=archive.annotations.of(shown.id),
        related=related_pages(archive, shown.id, _RELATED),
    )


@routes.get(f"{_PAGE}/pending")
@view
def pending(request: web.Request, reader: Reader) -> web.Response:
    """Compares some more versions, and says how many are left."""
    entries = compared_entries(reader.archive, int(request.match_info["page"]), _SECONDS_PER_CATCH_UP)
    return web.json_response({"pending": sum(entry.differences is None for entry in entries[1:])})


@routes.post(f"{_PAGE}/mutes")
@form_view
def mute(form: Form, reader: Reader) -> web.Response:
    """`page` and `site` name a place to mute. `unmute` names the page that a mute was made on, then its place."""
    database, page_id = reader.archive.database, int(form.request.match_info["page"])
    if form.all("unmute"):
        if not (named := re.fullmatch(rf"({ID}) (\w+)", form.text("unmute"))):
            raise BadInputError("that names no muted part.")
        remove_mute(database, int(named[1]), named[2])
    else:
        is_site_wide = bool(form.all("site"))
        add_mute(database, Mute(page_id, form.text("site" if is_site_wide else "page"), is_site_wide))
    return redirect(f"/pages/{page_id}#timeline")


def asked_number(request: web.Request, name: str) -> int | None:
    text = request.query.get(name)
    if text is not None and not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise BadInputError(f"`{name}` must be a whole number.")
    return None if text is None else int(text)
