"""Changing the pin, tags and note of one page."""

from aiohttp import web

from revoir.model.annotations import parse_tags
from revoir.model.errors import NotStoredError
from revoir.web.addresses import ID
from revoir.web.forms import Form, form_view
from revoir.web.reader import Reader
from revoir.web.responses import redirect

routes = web.RouteTableDef()


@routes.post(f"/pages/{{page:{ID}}}/pin")
@form_view
def pin(form: Form, reader: Reader) -> web.Response:
    page_id, annotations = _page_id(form, reader), reader.archive.annotations
    (annotations.pin if form.text("pinned") else annotations.unpin)([page_id])
    return redirect(f"/pages/{page_id}")


@routes.post(f"/pages/{{page:{ID}}}/tags")
@form_view
def tags(form: Form, reader: Reader) -> web.Response:
    page_id = _page_id(form, reader)
    if removed := form.all("remove"):
        reader.archive.annotations.untag([page_id], removed)
    else:
        reader.archive.annotations.tag([page_id], parse_tags(form.text("add")))
    return redirect(f"/pages/{page_id}")


@routes.post(f"/pages/{{page:{ID}}}/note")
@form_view
def note(form: Form, reader: Reader) -> web.Response:
    page_id = _page_id(form, reader)
    reader.archive.annotations.write_note(page_id, form.text("note"))
    return redirect(f"/pages/{page_id}")


def _page_id(form: Form, reader: Reader) -> int:
    page = reader.archive.pages.get(int(form.request.match_info["page"]))
    if page is None:
        raise NotStoredError("The archive has no such page.")
    return page.id
