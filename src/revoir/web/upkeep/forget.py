"""Forgetting a page, a site, a time range or the selected pages. Nothing goes before the user has seen what will."""

import re

from aiohttp import web

from revoir.api.upkeep.forgetting import ForgetPlan
from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, END, Moment
from revoir.web.forms import Form, form_view, selected_ids
from revoir.web.reader import Reader
from revoir.web.responses import notice, render, view

routes = web.RouteTableDef()

_LISTED = 200
_ASKED = ("address", "during", "recent", "since", "until", "pages")
_RECENT = {"15 minutes": "the last 15 minutes", "hour": "the last hour", "day": "the last 24 hours"}


@routes.get("/forget")
@view
def ask(request: web.Request, _: Reader) -> web.Response:
    return _question(request, {})


def _question(request: web.Request, asked: dict[str, str], problem: str | None = None) -> web.Response:
    status = 400 if problem else 200
    return render(request, "forget.html", status, plan=None, asked=asked, problem=problem, recent=_RECENT)


@routes.post("/forget")
@form_view
def act(form: Form, reader: Reader) -> web.Response:
    """Posted, so that what is to be forgotten does not enter the browser's history as part of a URL."""
    asked = {name: value.strip() for name, value in form.pairs if name in _ASKED}
    try:
        plan = _plan(reader, asked)
    except BadInputError as error:
        return _question(form.request, asked, str(error))
    if form.all("confirmed") != [plan.fingerprint]:
        return _confirmation(form.request, plan, asked, has_changed=bool(form.all("confirmed")))
    try:
        said = reader.library.forget(plan, browser=bool(form.all("browser")) or None)
    finally:
        reader.recent.clear()
    what = plan.description
    done = (
        f"Gone from the archive: {what}."
        if plan
        else f"No stored page matched {what}. Any traces that a purge left are gone."
    )
    message = " ".join(filter(None, [done, *plan.stays, said]))
    return notice(form.request, 200, "Forgotten" if plan else "Nothing matched", message, ("All pages", "/"))


def confirm_selection(reader: Reader, page_ids: list[int], form: Form) -> web.Response:
    asked = {"pages": " ".join(map(str, page_ids))}
    return _confirmation(form.request, _plan(reader, asked), asked, has_changed=False)


def _plan(reader: Reader, asked: dict[str, str]) -> ForgetPlan:
    address = asked.get("address") or None
    if "pages" in asked:
        return reader.library.plan_forget_pages(selected_ids(asked["pages"].split()))
    if "since" in asked:
        return reader.library.plan_forget(address, Moment(_time(asked.get("until", "")), _time(asked["since"])))
    return reader.library.plan_forget(address, asked.get("recent") or asked.get("during") or None)


def _time(text: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,19}", text) or not BEGINNING <= int(text) <= END:
        raise BadInputError("the form's range of time cannot be read.")
    return int(text)


def _confirmation(request: web.Request, plan: ForgetPlan, asked: dict[str, str], has_changed: bool) -> web.Response:
    """It carries the range as times, since `the last hour` will have moved on when the user answers."""
    target = plan.matches.target
    fields = asked | {"since": target.since, "until": target.until, "confirmed": plan.fingerprint}
    return render(request, "forget.html", plan=plan, fields=fields, has_changed=has_changed, listed=_LISTED)
