"""Forgetting a page, a site, a time range or the selected pages. Nothing goes before the user has seen what will."""

import hashlib
import re

from aiohttp import web

from revoir.archive.removal.forget_plan import Plan
from revoir.model.addresses.urls import lookup_key
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.moments import BEGINNING, END
from revoir.model.retention.forgetting import Target, parse_target, target_between
from revoir.upkeep import forgetting
from revoir.web.addresses import ID
from revoir.web.forms import Form, form_view
from revoir.web.reader import READER, Reader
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
    if form.all("confirmed") != [_fingerprint(plan)]:
        return _confirmation(form.request, plan, asked, has_changed=bool(form.all("confirmed")))
    try:
        forgetting.forget(reader.user, reader.archive, plan)
    finally:
        reader.recent.clear()
    said = forgetting.clear_browser(reader.user, plan.target, of_all_sites=bool(form.all("browser")))
    what = plan.target.description
    done = (
        f"Gone from the archive: {what}."
        if plan
        else f"No stored page matched {what}. Any traces that a purge left are gone."
    )
    message = " ".join(filter(None, [done, *forgetting.what_stays(plan), said]))
    return notice(form.request, 200, "Forgotten" if plan else "Nothing matched", message, ("All pages", "/"))


def confirm_selection(reader: Reader, page_ids: list[int], form: Form) -> web.Response:
    asked = {"pages": " ".join(map(str, page_ids))}
    return _confirmation(form.request, _plan(reader, asked), asked, has_changed=False)


def _plan(reader: Reader, asked: dict[str, str]) -> Plan:
    archive, address = reader.archive, asked.get("address") or None
    if "pages" in asked:
        page_ids = asked["pages"].split()
        if not all(re.fullmatch(ID, page_id) for page_id in page_ids):
            raise BadInputError("select at least one page.")
        pages = filter(None, map(archive.pages.get, map(int, page_ids)))
        if not (keys := frozenset(lookup_key(page.url) for page in pages)):
            raise NotStoredError("The archive holds no such page.")
        target = Target(keys=keys)
    elif "since" in asked:
        target = target_between(address, _time(asked["since"]), _time(asked.get("until", "")), archive.secrets)
    else:
        target = parse_target(address, asked.get("recent") or asked.get("during") or None, archive.secrets)
    return forgetting.plan_for(reader.user, archive, target)


def _time(text: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,19}", text) or not BEGINNING <= int(text) <= END:
        raise BadInputError("the form's range of time cannot be read.")
    return int(text)


def _fingerprint(plan: Plan) -> str:
    shown = (sorted(plan.visit_ids), sorted(plan.open_visits), sorted(plan.losing_pages), plan.saved_filters)
    return hashlib.sha256(repr(shown).encode()).hexdigest()


def _confirmation(request: web.Request, plan: Plan, asked: dict[str, str], has_changed: bool) -> web.Response:
    """It carries the range as times, since `the last hour` will have moved on when the user answers."""
    urls, fixed = plan.page_urls, {"since": plan.target.since, "until": plan.target.until}
    return render(
        request,
        "forget.html",
        plan=plan,
        fields=asked | fixed | {"confirmed": _fingerprint(plan)},
        has_changed=has_changed,
        summary=forgetting.summary(plan),
        going=forgetting.what_goes(plan) + forgetting.what_the_browser_loses(request[READER].user, plan.target),
        staying=forgetting.what_stays(plan),
        urls=urls[:_LISTED],
        unlisted=len(urls[_LISTED:]),
    )
