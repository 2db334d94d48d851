"""Trying a rule on its pages, and accepting it. The preview is a real check, so the saved rule cannot disagree."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlencode

from aiohttp import web

from revoir.archive.rule_history import RuleHistory
from revoir.consistency.checking import Outcome, Result, check_rule
from revoir.consistency.findings import Finding, PageFindings, page_findings
from revoir.consistency.marking import Mark, marked_html
from revoir.consistency.matching import State
from revoir.consistency.pages.document import Document
from revoir.consistency.pages.sources import Pages, is_url
from revoir.consistency.rules import Rule, Side, default_file
from revoir.consistency.watching.watched import Watched, archive_file, refuse_files
from revoir.consistency.wrappers import parse_wrapper
from revoir.model.errors import BadInputError, RevoirError
from revoir.model.text import printable, well_formed
from revoir.web.forms import Form, form_view
from revoir.web.guard import policies
from revoir.web.guard.access import is_at_server
from revoir.web.reader import READER, Reader
from revoir.web.responses import redirect, render, view
from revoir.web.rule_memory import PreviewPages
from revoir.web.rules.access import LISTED, SIDES, changeable_rule, checked_now, is_from_archive, pages_for
from revoir.web.rules.naming import rule_query, shared_folder

routes = web.RouteTableDef()
_MARK_STYLE = (files("revoir.web") / "static" / "marks.css").read_text("utf-8")
_WORST_FIRST = (State.MISSING, State.DIFFERS, State.ACCEPTED, State.VARIANT, State.PRESENT)


@dataclass
class _Pane:
    """One side of the preview. Of a pattern's `pages` it shows one."""

    name: str
    side: Side
    pages: list[str] = field(default_factory=list)
    shown: str = ""
    document: Document | None = None
    marks: list[Mark] = field(default_factory=list)
    problem: str = ""
    checked: dict[str, PageFindings] = field(default_factory=dict)

    @property
    def findings(self) -> list[Finding]:
        items = self.checked[self.shown].items if self.shown in self.checked else []
        return sorted(items, key=lambda item: _WORST_FIRST.index(item.state))


@contextmanager
def _preview(request: web.Request, values: Mapping[str, str], *, again: bool) -> Iterator[tuple[Rule, PreviewPages]]:
    """`rule` among the values names a saved rule, whose exceptions and folder then count."""
    dependent, referenced = (
        Side(values.get(name, "").strip(), values.get(f"{name}_wrapper", "").strip()) for name in SIDES
    )
    rule, base = Rule("", dependent, referenced), Path()
    if "rule" in values and (saved := changeable_rule(request, values["rule"])).rule:
        rule, base = replace(saved.rule, dependent=dependent, referenced=referenced), saved.file.base
    with pages_for(request, is_from_archive(request, values), base) as pages:
        yield rule, PreviewPages(pages, request[READER].recent.rules, again=again)


def _panes(rule: Rule, pages: PreviewPages, query: Mapping[str, str]) -> tuple[list[_Pane], Result | None]:
    dependent, referenced = panes = [_Pane(SIDES[0], rule.dependent), _Pane(SIDES[1], rule.referenced)]
    result = check_rule(rule, pages) if all(pane.side.page and pane.side.wrapper for pane in panes) else None
    if result and result.pages:
        dependent.checked = {page.name: page_findings(page) for page in result.pages}
    for pane in (pane for pane in panes if pane.side.page):
        try:
            _fill(pane, pages, query.get(f"{pane.name}_shown", ""))
        except (RevoirError, OSError) as error:
            pane.problem = "\n".join(map(printable, str(error).splitlines()))
    for page in (page for page in (result.pages if result else ()) if page.name == dependent.shown and page.matches):
        dependent.marks = [(match.item, match.state.value) for match in page.matches]
        entries = [entry for match in page.matches for entry in match.parts or [match]]
        labels = {entry.other.key: "matched" for entry in entries if entry.other}
        labels |= {entry.other.key: "differs" for entry in entries if entry.other and entry.is_fault}
        referenced.marks = [(item, labels.get(item.key, "other")) for item, _ in referenced.marks]
        referenced.marks.sort(key=lambda mark: ("differs", "matched", "other").index(mark[1]))
    return panes, result


def _named(chosen: str, pages: list[str]) -> list[str]:
    """A file's name may hold bytes that a link cannot."""
    return [page for page in pages if printable(page) == printable(chosen)]


def _fill(pane: _Pane, pages: PreviewPages, chosen: str) -> None:
    pane.pages = list(pane.checked) or pages.expand(pane.side.page)
    if not pane.pages:
        raise BadInputError(f"no page matches {pane.side.page}.")
    failing = [name for name, page in pane.checked.items() if page.outcome is not Outcome.HOLDS]
    pane.shown = (_named(chosen, pane.pages) or failing or pane.pages)[0]
    pane.document = pages.load(pane.shown)
    if pane.side.wrapper:
        pane.marks = [(item, "item") for item in parse_wrapper(pane.side.wrapper).items(pane.document)]


@routes.get("/rules/try")
@view
def trial(request: web.Request, reader: Reader) -> web.Response:
    with _preview(request, request.query, again="again" in request.query) as (rule, pages):
        panes, result = _panes(rule, pages, request.query)
    query = {name: text for name, text in request.query.items() if name not in ("unsaved", "again")}
    return render(
        request,
        "rule_trial.html",
        panes=panes,
        result=result,
        query=query | {f"{pane.name}_shown": printable(pane.shown) for pane in panes},
        folder=shared_folder(rule),
        listed=LISTED,
        is_unsaved="unsaved" in request.query,
        is_trusted=is_at_server(request),
        is_stored=is_from_archive(request, request.query),
    )


@routes.get("/rules/marked")
@view
def marked(request: web.Request, reader: Reader) -> web.Response:
    query = request.query
    with _preview(request, query, again=True) as (rule, pages):
        with suppress(RevoirError, OSError):  # Its pane says what is wrong.
            for page in _named(query.get("dependent_shown", ""), pages.expand(rule.dependent.page))[:1]:
                rule = replace(rule, dependent=Side(page, rule.dependent.wrapper))  # The other pages add no mark.
        pane = _panes(rule, pages, query)[0][query.get("side") == "referenced"]
    if not pane.document:
        raise BadInputError(pane.problem or "name a page.")
    html = well_formed(f"{marked_html(pane.document, pane.marks)}<style>{_MARK_STYLE}</style>")
    return web.Response(text=html, content_type="text/html", headers={policies.CSP: policies.MARKED})


@routes.post("/rules/accept")
@form_view
def accept(form: Form, reader: Reader) -> web.Response:
    request, values = form.request, dict(form.pairs)
    is_stored = is_from_archive(request, values)
    with _preview(request, values, again=True) as (tried, pages):
        dependent, referenced = (_located(side, pages.source) for side in (tried.dependent, tried.referenced))
        if "anyway" not in values and check_rule(tried, pages).problems:
            query = rule_query(dependent, referenced, is_stored) | {"unsaved": "1", "again": "1"}
            return redirect(f"/rules/try?{urlencode(query)}")
    for side in (dependent, referenced):
        parse_wrapper(side.wrapper)
    file = archive_file(reader.user) if is_stored else default_file(reader.user)
    rule = next((each for each in file.read() if (each.dependent, each.referenced) == (dependent, referenced)), None)
    if rule is None:
        rule = replace(tried, name=file.free_name(dependent, referenced), dependent=dependent, referenced=referenced)
        file.add(replace(rule, fix=False))
        RuleHistory(reader.archive.database).remove(Watched(file, rule, is_stored).key)  # That of a removed namesake.
    return checked_now(request, Watched(file, rule, is_stored).key)


def _located(side: Side, pages: Pages) -> Side:
    if not side.page:
        raise BadInputError("a rule needs two pages.")
    if pages.moment:
        refuse_files(side.page)
    return side if is_url(side.page) else Side(str(pages.path_of(side.page)), side.wrapper)
