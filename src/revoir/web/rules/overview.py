"""The Rules page: each rule's state, the news, the candidates, and where alerts go."""

from dataclasses import replace
from typing import Any

from aiohttp import web

from revoir.archive.rule_history import RuleHistory
from revoir.consistency.watching.alert_text import headline
from revoir.consistency.watching.alerts import Courier
from revoir.consistency.watching.settings import WatchSettings, change_watch_settings, read_watch_settings
from revoir.consistency.watching.watched import watched_rules
from revoir.model.errors import BadInputError
from revoir.web.forms import Form, form_view
from revoir.web.guard.access import is_at_server, is_owner
from revoir.web.reader import RUN, Reader
from revoir.web.responses import notice, redirect, render, view
from revoir.web.rules.access import LISTED
from revoir.web.rules.discovery import last_discovery, listed_candidates
from revoir.web.rules.naming import shared_folder

routes = web.RouteTableDef()
_ALERT_FIELDS = ("every", "webhook", "email", "sender", "smtp", "login")


def _may_set_alerts(request: web.Request) -> bool:
    """The owner's alerts are not confined, so they are set at the server only."""
    return is_at_server(request) or not is_owner(request)


@routes.get("/rules")
@view
def overview(request: web.Request, reader: Reader) -> web.Response:
    history = RuleHistory(reader.archive.database)
    try:
        settings, problem = read_watch_settings(reader.user), ""
    except BadInputError as error:
        settings, problem = WatchSettings(), str(error)
    watched = list(watched_rules(reader.user, settings, is_owner=is_owner(request)))
    discovery = last_discovery(request)
    return render(
        request,
        "rules.html",
        rules=[(each, history.state(each.key)) for each in watched if each.rule or each.problem],
        news=history.unseen(LISTED),
        failed=history.failed_alerts(),
        discovery=discovery,
        candidates=listed_candidates(discovery, watched) if discovery else [],
        headline=headline,
        shared_folder=shared_folder,
        problem=problem,
        # A webhook's address is a secret.
        settings=settings if _may_set_alerts(request) else replace(settings, webhook=""),
        may_set_alerts=_may_set_alerts(request),
        is_trusted=is_at_server(request),
        is_watching=reader.is_watching,
    )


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
