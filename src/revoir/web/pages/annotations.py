"""Changing the pin, tags and note of one page. Each of their buttons also saves a note that has been typed."""

from aiohttp import web

from revoir.web.addresses import ID
from revoir.web.drafts import Draft
from revoir.web.forms import Form, form_view
from revoir.web.reader import Reader
from revoir.web.responses import redirect

routes = web.RouteTableDef()

_MERGED = "This note was changed elsewhere while you typed. It now holds both texts."


@routes.post(f"/pages/{{page:{ID}}}/{{mark:pin|tags|note}}")
@form_view
def annotate(form: Form, reader: Reader) -> web.Response:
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
