"""The ranked list to pick from, the preview of a purge, and the purge itself."""

import re
from itertools import islice

from aiohttp import web

from revoir.archive.removal import purge
from revoir.model.errors import BadInputError
from revoir.model.moments import END, exact_stamp, now, parse_moment
from revoir.model.query.filters import describe_filter, parse_filter
from revoir.model.retention.purge import Candidate, Ranking, describe_choice, parse_weights
from revoir.model.text import counted
from revoir.model.units.sizes import exact_size, parse_size
from revoir.record.intake.quota import plan_for_quota, quota_of
from revoir.web.addresses import ID
from revoir.web.forms import Form, form_view
from revoir.web.reader import Reader
from revoir.web.responses import notice, render, view

routes = web.RouteTableDef()
_ROWS = 200
_TICKED = "the rows that you ticked"
_PAGE_KEY = re.compile(f"p({ID})")


@routes.get("/purge")
@view
def ranking(request: web.Request, reader: Reader) -> web.Response:
    archive, settings, candidates = reader.archive, reader.user.settings(), _ranking(reader)
    if free := request.query.get("free", "").strip():
        target = parse_size(free)
        return _preview(request, purge.plan(archive, candidates, target), describe_choice(None, target))
    needed = plan_for_quota(archive, settings)
    return render(
        request,
        "purge.html",
        plan=purge.plan(archive, islice(candidates, _ROWS)),
        total=len(candidates),
        used=purge.used_bytes(archive),
        quota=quota_of(archive, settings),
        excess=exact_size(needed.room) if needed and needed.steps else "",
        mode=settings.purge,
    )


@routes.post("/purge/preview")
@form_view
def preview(form: Form, reader: Reader) -> web.Response:
    return _preview(form.request, purge.plan(reader.archive, _chosen(form, reader)), _TICKED)


def preview_pages(reader: Reader, page_ids: list[int], form: Form) -> web.Response:
    candidates = _ranking(reader, page_ids)
    condition = describe_filter(parse_filter("".join(form.all("where"))))
    choice = describe_choice(condition, None)
    if not form.all("all_matching"):
        choice = f"{_TICKED}, among {choice}" if condition else _TICKED
    return _preview(form.request, purge.plan(reader.archive, candidates), choice, len(page_ids) - len(candidates))


@routes.post("/purge")
@form_view
def delete(form: Form, reader: Reader) -> web.Response:
    chosen = _chosen(form, reader)
    # The preview may have stood open for days. A page that was visited since is not what it showed.
    newest = parse_moment(form.text("newest")).until if form.all("newest") else END
    purged = purge.purge(reader.archive, (each for each in chosen if each.last_visit <= newest))
    message = f"Deleted {counted(len(purged), 'URL')}."
    if spared := len(chosen) - len(purged):
        message += f" Left alone, as visited since the preview: {counted(spared, 'URL')}."
    return notice(form.request, 200, "Purged", message, ("Back to the ranking", "/purge"), ("All pages", "/"))


def _ranking(reader: Reader, page_ids: list[int] | None = None) -> Ranking:
    return purge.ranking(reader.archive, parse_weights(reader.user.settings().purge_weights), page_ids)


def _chosen(form: Form, reader: Reader) -> list[Candidate]:
    if not (keys := {key for value in form.all("chosen") for key in value.split()}):
        raise BadInputError("select at least one row.")
    pages = [_PAGE_KEY.fullmatch(key) for key in keys]
    page_ids = [int(page[1]) for page in pages if page] if all(pages) else None  # Spares ranking all the others.
    return [candidate for candidate in _ranking(reader, page_ids) if candidate.key in keys]


def _preview(request: web.Request, plan: purge.Plan, choice: str, spared: int = 0) -> web.Response:
    newest = exact_stamp(max([now(), *(each.last_visit for each in plan.candidates)]))
    return render(request, "purge_preview.html", plan=plan, choice=choice, newest=newest, spared=spared, rows=_ROWS)
