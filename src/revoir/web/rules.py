"""The rule pages. `ManagedRules` decides what the sender of a request may read and change."""

from importlib.resources import files
from urllib.parse import urlencode

from aiohttp import web

from revoir.api.rules.editing import rule_query, shared_folder
from revoir.api.rules.managed import LISTED, ManagedRules
from revoir.model.errors import BadInputError
from revoir.model.text import printable, well_formed
from revoir.web.forms import Form, form_view, read_form
from revoir.web.guard import policies
from revoir.web.guard.access import is_at_server, is_owner
from revoir.web.reader import READER, Reader
from revoir.web.reporting import Progress, Report, reported
from revoir.web.responses import notice, redirect, render, view

routes = web.RouteTableDef()
_ALERT_FIELDS = ("every", "webhook", "email", "sender", "smtp", "login")
_CHOICES = 30
_MARK_STYLE = (files("revoir.web") / "static" / "marks.css").read_text("utf-8")


def rules_for(request: web.Request) -> ManagedRules:
    reader = request[READER]
    return reader.library.managed_rules(
        reader.recent.rules,
        is_owner=is_owner(request),
        is_at_server=is_at_server(request),
        is_unattended=reader.is_unattended,
    )


def _to_rule(key: str) -> web.Response:
    return redirect(f"/rules/history?rule={key}")


@routes.get("/rules")
@view
def overview(request: web.Request, reader: Reader) -> web.Response:
    rules = rules_for(request)
    shown = rules.overview() | {"may_set_alerts": rules.may_set_alerts, "is_trusted": rules.is_at_server}
    return render(request, "rules.html", shared_folder=shared_folder, rule_query=rule_query, **shown)


@routes.post("/rules/seen")
@form_view
def mark_seen(form: Form, reader: Reader) -> web.Response:
    if not (up_to := form.text("up_to")).isdecimal():
        raise BadInputError("“up_to” must be a number.")
    rules_for(form.request).mark_seen(int(up_to[:18]))
    return redirect("/rules")


@routes.post("/rules/retry")
@view
def retry(request: web.Request, reader: Reader) -> web.Response:
    rules_for(request).set_alerts()
    return redirect("/rules")


@routes.post("/rules/alerts")
@form_view
def set_alerts(form: Form, reader: Reader) -> web.Response:
    request, rules = form.request, rules_for(form.request)
    if not rules.may_set_alerts:
        return notice(request, 403, "Only at the server", "Set your alerts on the machine that runs Revoir.")
    saved = reader.library.watch_settings()
    rules.set_alerts(**form.edits({name: getattr(saved, name) for name in _ALERT_FIELDS}))
    if not form.all("test"):
        return redirect("/rules")
    return notice(request, 200, "Sent", rules.send_test_alert(), ("Rules", "/rules"))


@routes.post("/rules/discover")
async def discover(request: web.Request) -> web.StreamResponse:
    form, progress = await read_form(request), Progress()

    def work() -> Report:
        request[READER].drop_the_forgotten()
        return {"message": rules_for(request).discover(site, bool(form.all("stored")), progress).message}

    site = form.text("site").strip()
    return await reported(request, progress, work)


@routes.get("/rules/history")
@view
def one_rule(request: web.Request, reader: Reader) -> web.Response:
    shown, trial = rules_for(request).one_rule(key := request.query.get("rule", "")), None
    if shown["values"]:
        watched = shown["watched"]
        query = rule_query(watched.rule.dependent, watched.rule.referenced, watched.is_confined)
        trial = f"/rules/try?{urlencode(query | {'rule': key})}"
    return render(request, "rule.html", listed=LISTED, may_change=bool(trial), trial=trial, **shown)


@routes.post("/rules/check")
@form_view
def check(form: Form, reader: Reader) -> web.Response:
    return _to_rule(rules_for(form.request).check(form.text("rule")))


@routes.post("/rules/except")
@form_view
def make_exception(form: Form, reader: Reader) -> web.Response:
    key, item = map(form.text, ("rule", "item"))
    return _to_rule(rules_for(form.request).accept_item(key, item, undo=bool(form.all("undo"))))


@routes.get("/rules/same")
@view
def choose_same(request: web.Request, reader: Reader) -> web.Response:
    key, page, item, sought = (request.query.get(name, "") for name in ("rule", "page", "item", "q"))
    rules = rules_for(request)
    choices = rules.nearest(key, page, sought.strip() or item, _CHOICES + 1)
    asked = {"watched": rules.changeable(key)[0], "page": page, "item": item, "sought": sought}
    return render(request, "rule_same.html", 200, choices=choices[:_CHOICES], has_more=len(choices) > _CHOICES, **asked)


@routes.post("/rules/same")
@form_view
def declare_same(form: Form, reader: Reader) -> web.Response:
    key, item, other = map(form.text, ("rule", "item", "other"))
    return _to_rule(rules_for(form.request).declare_same(key, item, other, undo=bool(form.all("undo"))))


@routes.post("/rules/edit")
@form_view
def edit(form: Form, reader: Reader) -> web.Response:
    rules, key = rules_for(form.request), form.text("rule")
    edits = form.edits({name: text for name, text in rules.editable(key).items() if form.all(name)})
    return _to_rule(rules.edit(key, edits, even_if_broken=bool(form.all("anyway"))))


@routes.post("/rules/remove")
@form_view
def remove(form: Form, reader: Reader) -> web.Response:
    rules_for(form.request).remove(form.text("rule"))
    return redirect("/rules")


@routes.get("/rules/try")
@view
def trial(request: web.Request, reader: Reader) -> web.Response:
    shown = rules_for(request).preview(request.query)
    query = {name: text for name, text in request.query.items() if name not in ("unsaved", "again")}
    shown["query"] = query | {f"{pane.name}_shown": printable(pane.shown) for pane in shown["panes"]}
    shown |= {"is_unsaved": "unsaved" in request.query, "is_trusted": is_at_server(request)}
    return render(request, "rule_trial.html", listed=LISTED, **shown)


@routes.get("/rules/marked")
@view
def marked(request: web.Request, reader: Reader) -> web.Response:
    html = well_formed(f"{rules_for(request).marked_page(request.query)}<style>{_MARK_STYLE}</style>")
    return web.Response(text=html, content_type="text/html", headers={policies.CSP: policies.MARKED})


@routes.post("/rules/accept")
@form_view
def accept(form: Form, reader: Reader) -> web.Response:
    if isinstance(kept := rules_for(form.request).accept(dict(form.pairs)), str):
        return _to_rule(kept)
    return redirect(f"/rules/try?{urlencode(kept | {'unsaved': '1', 'again': '1'})}")
