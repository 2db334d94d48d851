"""Forgetting a page, a site, a time range or the selected pages. Nothing goes before the user has seen what will."""

import hashlib
import re

from aiohttp import web

from revoir.archive.forget_plan import Plan
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.forgetting import Target, parse_target
from revoir.model.urls import lookup_key
from revoir.record import forgetting
from revoir.web.addresses import ID
from revoir.web.forms import Form, form_view
from revoir.web.reader import Reader
from revoir.web.responses import notice, render, view

routes = web.RouteTableDef()

_LISTED = 200


@routes.get("/forget")
@view
def ask(request: web.Request, _: Reader) -> web.Response:
    return render(request, "forget.html", plan=None)


@routes.post("/forget")
@form_view
def act(form: Form, reader: Reader) -> web.Response:
    """Posted, so that what is to be forgotten does not enter the browser's history as part of a URL."""
    asked = {name: value.strip() for name, value in form.pairs if name in ("address", "during", "pages")}
    plan = _plan(reader, asked)
    if form.all("confirmed") != [_fingerprint(plan)]:
        return _confirmation(form.request, plan, asked, has_changed=bool(form.all("confirmed")))
    said = forgetting.clear_browser(reader.user) if form.all("browser") else ""
    try:
        forgetting.forget(reader.user, reader.archive, plan)
    finally:
        reader.recent.clear()
    done = "It is gone from the archive." if plan else "No stored page matched. Any traces that a purge left are gone."
    return notice(form.request, 200, "Forgotten", f"{done} {said}".strip(), ("All pages", "/"))


def confirm_selection(reader: Reader, page_ids: list[int], form: Form) -> web.Response:
    asked = {"pages": " ".join(map(str, page_ids))}
    return _confirmation(form.request, _plan(reader, asked), asked, has_changed=False)


def _plan(reader: Reader, asked: dict[str, str]) -> Plan:
    archive = reader.archive
    if "pages" in asked:
        page_ids = asked["pages"].split()
        if not all(re.fullmatch(ID, page_id) for page_id in page_ids):
            raise BadInputError("select at least one page.")
        pages = filter(None, map(archive.pages.get, map(int, page_ids)))
        if not (keys := frozenset(lookup_key(page.url) for page in pages)):
            raise NotStoredError("The archive holds no such page.")
        target = Target(keys=keys)
    else:
        target = parse_target(asked.get("address") or None, asked.get("during") or None, archive.secrets)
    return forgetting.plan_for(reader.user, archive, target)


def _fingerprint(plan: Plan) -> str:
    shown = (sorted(plan.visit_ids), sorted(plan.losing_pages), plan.saved_filters)
    return hashlib.sha256(repr(shown).encode()).hexdigest()


def _confirmation(request: web.Request, plan: Plan, asked: dict[str, str], has_changed: bool) -> web.Response:
    urls = sorted(plan.whole_pages + plan.partial_pages)
    return render(
        request,
        "forget.html",
        plan=plan,
        fields=asked | {"confirmed": _fingerprint(plan)},
        has_changed=has_changed,
        going=forgetting.what_goes(plan),
        staying=forgetting.what_stays(plan),
        urls=urls[:_LISTED],
        unlisted=len(urls[_LISTED:]),
        browser_offer=forgetting.BROWSER_OFFER,
    )
