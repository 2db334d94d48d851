"""The ranked list to pick from, the preview of a purge, and the purge itself."""

from typing import TYPE_CHECKING

from aiohttp import web

from revoir.model.errors import BadInputError
from revoir.model.moments import exact_stamp, now
from revoir.model.query.filters import describe_filter, parse_filter
from revoir.model.retention.purge import describe_choice
from revoir.model.text import counted
from revoir.model.units import exact_size
from revoir.web.forms import Form, form_view
from revoir.web.reader import Reader
from revoir.web.responses import notice, render, view

if TYPE_CHECKING:
    from revoir.archive.removal.purge import PurgePlan

routes = web.RouteTableDef()
_ROWS = 200
_TICKED = "the rows that you ticked"


@routes.get("/purge")
@view
def ranking(request: web.Request, reader: Reader) -> web.Response:
    library = reader.library
    if free := request.query.get("free", "").strip():
        return _preview(request, plan := library.plan_purge(free=free), plan.choice)
    (plan, total), use = library.plan_purge_ranking(_ROWS), library.quota()
    needed = library.plan_purge().room if use.is_reached else 0
    shown = {"used": use.used_bytes, "quota": use.quota_bytes, "excess": exact_size(needed) if needed else ""}
    return render(request, "purge.html", 200, plan=plan, total=total, mode=library.config("purge"), **shown)


@routes.post("/purge/preview")
@form_view
def preview(form: Form, reader: Reader) -> web.Response:
    return _preview(form.request, _chosen(form, reader), _TICKED)


def preview_pages(reader: Reader, page_ids: list[int], form: Form) -> web.Response:
    plan = reader.library.plan_purge_of([f"p{page_id}" for page_id in page_ids])
    condition = describe_filter(parse_filter("".join(form.all("where"))))
    choice = describe_choice(condition, None)
    if not form.all("all_matching"):
        choice = f"{_TICKED}, among {choice}" if condition else _TICKED
    return _preview(form.request, plan, choice, len(page_ids) - len(plan.steps))


@routes.post("/purge")
@form_view
def delete(form: Form, reader: Reader) -> web.Response:
    # The preview may have stood open for days. A page that was visited since is not what it showed.
    newest = form.text("newest") if form.all("newest") else None
    purged = reader.library.purge(_chosen(form, reader), unless_visited_after=newest)
    message = f"Deleted {counted(purged.urls, 'URL')}."
    if purged.spared:
        message += f" Left alone, as visited since the preview: {counted(purged.spared, 'URL')}."
    return notice(form.request, 200, "Purged", message, ("Back to the ranking", "/purge"), ("All pages", "/"))


def _chosen(form: Form, reader: Reader) -> "PurgePlan":
    if not (keys := {key for value in form.all("chosen") for key in value.split()}):
        raise BadInputError("select at least one row.")
    return reader.library.plan_purge_of(keys)


def _preview(request: web.Request, plan: "PurgePlan", choice: str, spared: int = 0) -> web.Response:
    newest = exact_stamp(max([now(), *(each.last_visit for each in plan.candidates)]))
    return render(request, "purge_preview.html", plan=plan, choice=choice, newest=newest, spared=spared, rows=_ROWS)
