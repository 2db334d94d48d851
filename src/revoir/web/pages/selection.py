"""Acting on the pages that are selected in the table. Each entry of ACTIONS is a button there."""

import re
from collections.abc import Callable
from typing import NamedTuple

from aiohttp import web

from revoir.model.errors import BadInputError
from revoir.web.addresses import ID
from revoir.web.forms import Form, form_view
from revoir.web.pages.listing import table_address
from revoir.web.reader import Reader
from revoir.web.responses import redirect
from revoir.web.upkeep.export import preview_selection
from revoir.web.upkeep.forget import confirm_selection
from revoir.web.upkeep.purge import preview_pages

routes = web.RouteTableDef()


class Action(NamedTuple):
    """`run` may answer with a response of its own, such as a file. Otherwise the table is shown again."""

    label: str
    run: Callable[[Reader, list[int], Form], web.Response | None]
    needs_tags: bool = False


def _tag(reader: Reader, page_ids: list[int], form: Form) -> None:
    if page_ids:
        reader.library.tag(page_ids, form.text("tags"), remove=form.text("action") == "untag")


def _pin(reader: Reader, page_ids: list[int], form: Form) -> None:
    if page_ids:
        reader.library.pin(page_ids, remove=form.text("action") == "unpin")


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


@routes.post("/selection")
@form_view
def act(form: Form, reader: Reader) -> web.Response:
    action = ACTIONS.get(form.text("action"))
    if action is None:
        raise BadInputError(f"the actions are {', '.join(ACTIONS)}.")
    answer = action.run(reader, _selected(form, reader), form)
    place = {name: value for name, value in form.pairs if name in ("where", "sort", "reverse", "start")}
    return redirect(table_address("/", **place)) if answer is None else answer


def _selected(form: Form, reader: Reader) -> list[int]:
    if form.all("all_matching"):
        return reader.library.page_ids(form.text("where"))
    ticked = form.all("page")
    if not ticked or not all(re.fullmatch(ID, page_id) for page_id in ticked):
        raise BadInputError("select at least one page.")
    return list(map(int, ticked))
