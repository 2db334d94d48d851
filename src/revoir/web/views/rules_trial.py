"""Discovering rules, trying one on its two pages, and accepting it.

Only the owner, at the server, may name files or have pages fetched. For anyone else, pages come from their archive.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from urllib.parse import urlencode

from aiohttp import web

from revoir.consistency.document import Document
from revoir.consistency.marking import Mark, marked_html
from revoir.consistency.matching import State, match_items
from revoir.consistency.rules import Rule, Side, default_file
from revoir.consistency.sources import Pages, is_url
from revoir.consistency.watched import Watched, archive_file, refuse_files
from revoir.consistency.wrappers import parse_wrapper
from revoir.formats.progress import Progress, StoppedError
from revoir.model.errors import BadInputError, RevoirError
from revoir.model.moments import END, Moment
from revoir.model.text import counted, printable, well_formed
from revoir.web import policies
from revoir.web.access import is_at_server
from revoir.web.forms import Form, form_view, read_form
from revoir.web.reader import READER, Reader
from revoir.web.reporting import Report, reported
from revoir.web.responses import render, view
from revoir.web.views.rules import checked_now

routes = web.RouteTableDef()
_SIDES = ("dependent", "referenced")
_LISTED = 200
_MARK_STYLE = (files("revoir.web") / "static" / "marks.css").read_text("utf-8")


@dataclass
class _Shown:
    name: str
    page: str
    wrapper: str
    document: Document | None = None
    marks: list[Mark] = field(default_factory=list)
    problem: str = ""

    @property
    def listed(self) -> list[Mark]:
        return sorted(self.marks, key=lambda mark: (mark[1] != "missing", mark[1] != "variant"))[:_LISTED]


def _is_stored(request: web.Request, values: Mapping[str, str]) -> bool:
    return "stored" in values or not is_at_server(request)


def _load(request: web.Request, page: str, *, again: bool) -> Document:
    """`again` reads what the last fetch recorded, so that typing a wrapper does not hammer the site."""
    user, is_stored = request[READER].user, _is_stored(request, request.query)
    if is_stored:
        refuse_files(page)
    with Pages(user, Moment(END)) as stored, Pages(user) as live:
        if is_stored:
            return _first(stored, page)
        if again and not user.settings().paused:
            with suppress(RevoirError):
                return _first(stored, page)
        return _first(live, page)


def _first(pages: Pages, pattern: str) -> Document:
    if not (names := pages.expand(pattern)):
        raise BadInputError(f"no page matches {pattern}.")
    return pages.load(names[0])


def _tried(request: web.Request, *, again: bool) -> list[_Shown]:
    query = request.query
    sides = [_Shown(name, query.get(name, "").strip(), query.get(f"{name}_wrapper", "")) for name in _SIDES]
    for side in sides:
        try:
            side.document = _load(request, side.page, again=again) if side.page else None
            if side.document and side.wrapper.strip():
                side.marks = [(item, "item") for item in parse_wrapper(side.wrapper).items(side.document)]
        except (RevoirError, OSError) as error:
            side.problem = "\n".join(map(printable, str(error).splitlines()))
    dependent, referenced = sides
    if dependent.marks and referenced.marks:
        matches = match_items([item for item, _ in dependent.marks], [item for item, _ in referenced.marks])
        found = {id(match.other) for match in matches if match.state is not State.MISSING}
        dependent.marks = [(match.item, match.state.name.lower()) for match in matches]
        referenced.marks = [(item, "matched" if id(item) in found else "other") for item, _ in referenced.marks]
    return sides


@routes.get("/rules/try")
@view
def trial(request: web.Request, reader: Reader) -> web.Response:
    return render(
        request,
        "rule_trial.html",
        sides=_tried(request, again="again" in request.query),
        query=urlencode(request.query),
        is_trusted=is_at_server(request),
        is_stored=_is_stored(request, request.query),
    )


@routes.get("/rules/marked")
@view
def marked(request: web.Request, reader: Reader) -> web.Response:
    side = _tried(request, again=True)[request.query.get("side") == "referenced"]
    if not side.document:
        raise BadInputError(side.problem or "name a page.")
    html = well_formed(f"{marked_html(side.document, side.marks)}<style>{_MARK_STYLE}</style>")
    return web.Response(text=html, content_type="text/html", headers={policies.CSP: policies.MARKED})


@routes.post("/rules/accept")
@form_view
def accept(form: Form, reader: Reader) -> web.Response:
    is_stored = _is_stored(form.request, dict(form.pairs))
    pages = [form.text(name).strip() for name in _SIDES]
    if not all(pages):
        raise BadInputError("a rule needs two pages.")
    if is_stored:
        refuse_files(*pages)
    dependent, referenced = (
        Side(page if is_url(page) else str(Pages(reader.user).path_of(page)), form.text(f"{name}_wrapper").strip())
        for name, page in zip(_SIDES, pages, strict=True)
    )
    for side in (dependent, referenced):
        parse_wrapper(side.wrapper)
    file = archive_file(reader.user) if is_stored else default_file(reader.user)
    known = file.read() if file.path.exists() else []
    rule = next((each for each in known if (each.dependent, each.referenced) == (dependent, referenced)), None)
    if rule is None:
        rule = Rule(file.free_name(dependent, referenced), dependent, referenced)
        file.add(rule)
    return checked_now(form.request, Watched(file, rule, is_stored).key)


@routes.post("/rules/discover")
async def run_discovery(request: web.Request) -> web.StreamResponse:
    form, progress = await read_form(request), Progress()
    site, is_stored = form.text("site").strip(), _is_stored(request, dict(form.pairs))
    if is_stored:
        refuse_files(site)
    if not site:
        raise BadInputError("name a site or a folder.")
    return await reported(request, progress, lambda: _discovered(request[READER], site, progress, is_stored))


def _discovered(reader: Reader, site: str, progress: Progress, is_stored: bool) -> Report:
    from revoir.consistency.discovery import discover  # Its libraries are slow to import.

    def advance(done: int, known: int) -> None:
        if progress.is_stopped:
            raise StoppedError("stopped before the end.")
        progress.done, progress.total = done, known

    with Pages(reader.user, Moment(END) if is_stored else None) as pages:
        found = discover(pages.site(site, advance), warn=pages.warnings.append)
    entries = []
    for candidate in found[:_LISTED]:
        sides = dict(zip(_SIDES, (candidate.dependent, candidate.referenced), strict=True))
        query = {name: side.page for name, side in sides.items()} | ({"stored": "1"} if is_stored else {})
        query |= {f"{name}_wrapper": side.wrapper for name, side in sides.items()}
        shared = _shared_folder(candidate.dependent.page, candidate.referenced.page)
        entries.append(
            {
                "title": " in ".join(side.page.removeprefix(shared) or "/" for side in sides.values()),
                "summary": f"{counted(candidate.matched, 'item')} matched, {len(candidate.missing):,} missing",
                "example": "".join(candidate.examples[:1])[:200],
                "query": urlencode(query, errors="replace"),
            }
        )
    message = f"{counted(len(found), 'candidate')} on {counted(progress.done, 'page')}, best first."
    cut = [f"The first {_LISTED} are shown."] * (len(found) > _LISTED)
    return {"message": " ".join([message, *cut, *pages.warnings[:3], *pages.warnings[3:][-1:]]), "candidates": entries}


def _shared_folder(one: str, other: str) -> str:
    return max(
        (one[: at + 1] for at, letter in enumerate(one) if letter == "/" and other.startswith(one[: at + 1])),
        default="",
    )
