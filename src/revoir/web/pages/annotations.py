"""Changing the pin, tags and note of one page. Each of their buttons also saves a note that has been typed."""

from aiohttp import web

from revoir.model.annotations import merged_notes, parse_tags, tidy_note
from revoir.model.errors import NotStoredError
from revoir.web.addresses import ID
from revoir.web.drafts import Draft
from revoir.web.forms import Form, form_view
from revoir.web.reader import Reader
from revoir.web.responses import redirect

routes = web.RouteTableDef()

_MERGED = "This note was changed elsewhere while you typed. It now holds both texts."


@routes.post(f"/pages/{{page:{ID}}}/pin")
@form_view
def pin(form: Form, reader: Reader) -> web.Response:
    page_id, annotations = _page_id(form, reader), reader.archive.annotations
    (annotations.pin if form.text("pinned") else annotations.unpin)([page_id])
    return _save_note(form, reader, page_id) if form.all("note") else redirect(f"/pages/{page_id}")


@routes.post(f"/pages/{{page:{ID}}}/tags")
@form_view
def tags(form: Form, reader: Reader) -> web.Response:
    page_id = _page_id(form, reader)
    if removed := form.all("remove"):
        reader.archive.annotations.untag([page_id], removed)
    else:
        reader.archive.annotations.tag([page_id], parse_tags(form.text("add")))
    return _save_note(form, reader, page_id) if form.all("note") else redirect(f"/pages/{page_id}")


@routes.post(f"/pages/{{page:{ID}}}/note")
@form_view
def note(form: Form, reader: Reader) -> web.Response:
    return _save_note(form, reader, _page_id(form, reader))


def _save_note(form: Form, reader: Reader, page_id: int) -> web.Response:
    annotations, address = reader.archive.annotations, f"/pages/{page_id}"
    with reader.archive.database.transaction():
        saved, typed = annotations.of(page_id).note, tidy_note(form.text("note"))
        was = tidy_note(next(iter(form.all("was.note")), saved))
        if typed not in (was, saved):
            annotations.write_note(page_id, typed if was == saved else merged_notes(saved, typed))
            if saved and was != saved:
                reader.drafts.hold(Draft(address, message=_MERGED))
    return redirect(address)


def _page_id(form: Form, reader: Reader) -> int:
    page = reader.archive.pages.get(int(form.request.match_info["page"]))
    if page is None:
        raise NotStoredError("The archive has no such page.")
    return page.id
