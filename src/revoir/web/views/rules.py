"""Rules: their state and history, and where alerts go. `consistency.watched` says who may do what."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from aiohttp import web

from revoir.archive.rule_history import RuleHistory
from revoir.consistency.alerts import Courier, headline
from revoir.consistency.watch_settings import WatchSettings, change_watch_settings, read_watch_settings
from revoir.consistency.watched import Watched, watched_rules
from revoir.consistency.watching import Watcher
from revoir.model.errors import BadInputError, NotStoredError
from revoir.web.access import is_at_server, is_owner
from revoir.web.forms import Form, form_view
from revoir.web.reader import READER, RUN, Reader
from revoir.web.responses import notice, redirect, render, view

routes = web.RouteTableDef()
_LISTED = 200
_ALERT_FIELDS = ("every", "webhook", "email", "sender", "smtp", "login")


def _may_set_alerts(request: web.Request) -> bool:
    """The owner's alerts are not confined, so they are set at the server only."""
    return is_at_server(request) or not is_owner(request)


def _may_change(request: web.Request, watched: Watched) -> bool:
    return watched.rule is not None and (watched.is_confined or is_at_server(request))


def _watched(request: web.Request, key: str) -> Watched:
    user = request[READER].user
    for watched in watched_rules(user, read_watch_settings(user), is_owner=is_owner(request)):
        if watched.key == key:
            return watched
    raise NotStoredError("There is no such rule.")


def _changeable(form: Form) -> Watched:
    watched = _watched(form.request, form.text("rule"))
    if not _may_change(form.request, watched):
        raise BadInputError("this rule can be changed only on the machine that runs Revoir.")
    return watched


@routes.get("/rules")
@view
def overview(request: web.Request, reader: Reader) -> web.Response:
    history = RuleHistory(reader.archive.database)
    try:
        settings, problem = read_watch_settings(reader.user), ""
    except BadInputError as error:
        settings, problem = WatchSettings(), str(error)
    watched = watched_rules(reader.user, settings, is_owner=is_owner(request))
    return render(
        request,
        "rules.html",
        rules=[(each, history.state(each.key)) for each in watched if each.rule or each.problem],
        news=history.unseen(_LISTED),
        failed=[alert for alert in history.next_alerts() if alert.error],
        headline=headline,
        problem=problem,
        # A webhook's address is a secret.
        settings=settings if _may_set_alerts(request) else replace(settings, webhook=""),
        may_set_alerts=_may_set_alerts(request),
        is_trusted=is_at_server(request),
        is_watching=reader.is_watching,
    )


@routes.get("/rules/history")
@view
def one_rule(request: web.Request, reader: Reader) -> web.Response:
    watched, history = _watched(request, request.query.get("rule", "")), RuleHistory(reader.archive.database)
    may_change = _may_change(request, watched)
    return render(
        request,
        "rule.html",
        watched=watched,
        found=history.state(watched.key),
        events=history.events(watched.key, _LISTED),
        headline=headline,
        listed=_LISTED,
        may_change=may_change,
        trial=_trial_address(watched) if may_change else None,
    )


def _trial_address(watched: Watched) -> str:
    assert watched.rule
    query = {"stored": "1"} if watched.is_confined else {}
    for name, side in (("dependent", watched.rule.dependent), ("referenced", watched.rule.referenced)):
        page = side.page if "://" in side.page or watched.is_confined else str(watched.file.base / side.page)
        query |= {name: page, f"{name}_wrapper": side.wrapper}
    return f"/rules/try?{urlencode(query)}"


def checked_now(request: web.Request, key: str) -> web.Response:
    reader = request[READER]
    Watcher(reader.user, reader.archive, is_owner=is_owner(request)).check(_watched(request, key))
    return redirect(f"/rules/history?rule={key}")


@routes.post("/rules/check")
@form_view
def check(form: Form, reader: Reader) -> web.Response:
    return checked_now(form.request, form.text("rule"))


@routes.post("/rules/except")
@form_view
def make_exception(form: Form, reader: Reader) -> web.Response:
    watched = _changeable(form)
    watched.file.accept(watched.name, form.text("item"))
    return checked_now(form.request, watched.key)


@routes.post("/rules/remove")
@form_view
def remove(form: Form, reader: Reader) -> web.Response:
    watched = _changeable(form)
    watched.file.remove(watched.name)
    RuleHistory(reader.archive.database).remove(watched.key)
    return redirect("/rules")


@routes.post("/rules/seen")
@form_view
def mark_seen(form: Form, reader: Reader) -> web.Response:
    if not (up_to := form.text("up_to")).isdecimal():
        raise BadInputError("“up_to” must be a number.")
    RuleHistory(reader.archive.database).mark_seen(int(up_to[:18]))
    return redirect("/rules")


@routes.post("/rules/retry")
@view
def retry(request: web.Request, reader: Reader) -> web.Response:
    RuleHistory(reader.archive.database).retry_now()
    return redirect("/rules")


@routes.post("/rules/alerts")
@form_view
def set_alerts(form: Form, reader: Reader) -> web.Response:
    request = form.request
    if not _may_set_alerts(request):
        return notice(request, 403, "Only at the server", "Set your alerts on the machine that runs Revoir.")
    saved = read_watch_settings(reader.user)
    edits: dict[str, Any] = form.edits({name: getattr(saved, name) for name in _ALERT_FIELDS})
    settings = change_watch_settings(reader.user, **edits)
    RuleHistory(reader.archive.database).retry_now()
    if not form.all("test"):
        return redirect("/rules")
    Courier(reader.user, settings, request.app[RUN].origin, is_confined=not is_owner(request)).send_test()
    return notice(request, 200, "Sent", f"A test alert went by {' and '.join(settings.channels)}.", ("Rules", "/rules"))
