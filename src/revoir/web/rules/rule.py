"""A rule's page: what its last check found, and the user's verdicts on that."""

from urllib.parse import urlencode

from aiohttp import web

from revoir.archive.rule_history import RuleHistory, RuleState
from revoir.consistency.checking import check_rule
from revoir.consistency.findings import Findings, findings_of
from revoir.consistency.pages.sources import is_url
from revoir.consistency.rules import Same
from revoir.consistency.watching.alert_text import headline
from revoir.consistency.watching.watched import Watched
from revoir.model.errors import NotStoredError
from revoir.model.moments import now
from revoir.web.forms import Form, form_view
from revoir.web.reader import READER, Reader
from revoir.web.responses import redirect, render, view
from revoir.web.rules.access import LISTED, changeable_rule, checked_now, may_change, pages_for, watched_rule
from revoir.web.rules.editing import editable_values
from revoir.web.rules.naming import rule_query, shared_folder

routes = web.RouteTableDef()
_CHOICES = 30


def _findings(request: web.Request, watched: Watched, state: RuleState | None) -> Findings | None:
    """Those of the last check. If another process made it, or the rule has changed since, the pages are read again."""
    rule, memory = watched.rule, request[READER].recent.rules
    if rule is None or (state and state.is_forgotten):  # Reading a forgotten page would record it again.
        return None
    if watched.is_confined and not (is_url(rule.dependent.page) and is_url(rule.referenced.page)):
        return None
    held = memory.findings.get(watched.key)
    if held is None or held.rule != rule or (state and held.checked < state.checked):
        with pages_for(request, watched.is_confined, watched.file.base) as pages:
            memory.findings[watched.key] = findings_of(check_rule(rule, pages), now())
    return memory.findings[watched.key]


@routes.get("/rules/history")
@view
def one_rule(request: web.Request, reader: Reader) -> web.Response:
    watched, history = watched_rule(request, request.query.get("rule", "")), RuleHistory(reader.archive.database)
    state, rule, is_changeable = history.state(watched.key), watched.rule, may_change(request, watched)
    findings = _findings(request, watched, state)
    label, checked, faults = (state.label, state.checked, state.faults) if state else ("unchecked", 0, [])
    problems = [fault.text for fault in faults if fault.is_broken]
    if findings and findings.checked != checked:
        label, checked, problems = findings.outcome, findings.checked, findings.problems
    return render(
        request,
        "rule.html",
        watched=watched,
        label=label,
        checked=checked,
        problems=problems,
        findings=findings,
        since={(fault.page, fault.text): fault.since for fault in faults},
        folder=shared_folder(rule) if rule else "",
        events=history.events(watched.key, LISTED),
        headline=headline,
        listed=LISTED,
        may_change=is_changeable,
        values=editable_values(watched) if is_changeable else {},
        trial=_trial_address(watched) if is_changeable else None,
    )


def _trial_address(watched: Watched) -> str:
    assert watched.rule
    query = rule_query(watched.rule.dependent, watched.rule.referenced, watched.is_confined)
    return f"/rules/try?{urlencode(query | {'rule': watched.key})}"


@routes.post("/rules/check")
@form_view
def check(form: Form, reader: Reader) -> web.Response:
    return checked_now(form.request, form.text("rule"))


@routes.post("/rules/except")
@form_view
def make_exception(form: Form, reader: Reader) -> web.Response:
    watched = changeable_rule(form.request, form.text("rule"))
    (watched.file.undo_accept if form.all("undo") else watched.file.accept)(watched.name, form.text("item"))
    return checked_now(form.request, watched.key)


@routes.get("/rules/same")
@view
def choose_same(request: web.Request, reader: Reader) -> web.Response:
    watched = changeable_rule(request, request.query.get("rule", ""))
    page, item, sought = (request.query.get(name, "") for name in ("page", "item", "q"))
    if not (findings := _findings(request, watched, RuleHistory(reader.archive.database).state(watched.key))):
        raise NotStoredError("This rule has not been checked.")
    choices = findings.nearest(page, sought.strip() or item, _CHOICES + 1)
    return render(
        request,
        "rule_same.html",
        watched=watched,
        page=page,
        item=item,
        sought=sought,
        choices=choices[:_CHOICES],
        has_more=len(choices) > _CHOICES,
    )


@routes.post("/rules/same")
@form_view
def declare_same(form: Form, reader: Reader) -> web.Response:
    watched, pair = changeable_rule(form.request, form.text("rule")), Same(form.text("item"), form.text("other"))
    if form.all("undo"):
        watched.file.undo_same(watched.name, *pair)
    else:
        watched.file.declare_same(watched.name, pair)
    return checked_now(form.request, watched.key)


@routes.post("/rules/remove")
@form_view
def remove(form: Form, reader: Reader) -> web.Response:
    watched = changeable_rule(form.request, form.text("rule"))
    watched.file.remove(watched.name)
    RuleHistory(reader.archive.database).remove(watched.key)
    reader.recent.rules.findings.pop(watched.key, None)
    return redirect("/rules")
