"""Discovering rules. The candidates stay on the Rules page until the next discovery."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from aiohttp import web

from revoir.consistency.pages.sources import is_url
from revoir.consistency.watching.watched import Watched, refuse_files
from revoir.model.errors import BadInputError
from revoir.model.text import counted
from revoir.web.forms import read_form
from revoir.web.guard.access import is_at_server
from revoir.web.reader import READER
from revoir.web.reporting import Progress, Report, StoppedError, reported
from revoir.web.rule_memory import Discovery
from revoir.web.rules.access import is_from_archive, pages_for
from revoir.web.rules.naming import rule_query, shared_folder

if TYPE_CHECKING:
    from revoir.consistency.discovery import Candidate

routes = web.RouteTableDef()


@dataclass(frozen=True)
class ListedCandidate:
    candidate: "Candidate"
    folder: str
    query: dict[str, str]
    accepted_as: str | None  # A rule's key.


def last_discovery(request: web.Request) -> Discovery | None:
    found = request[READER].recent.rules.discovery
    return found if found and (found.is_stored or is_at_server(request)) else None


def listed_candidates(found: Discovery, rules: Iterable[Watched]) -> list[ListedCandidate]:
    keys = {
        (each.rule.dependent, each.rule.referenced): each.key
        for each in rules
        if each.rule and each.is_confined == found.is_stored
    }
    return [
        ListedCandidate(
            each,
            shared_folder(each),
            rule_query(each.dependent, each.referenced, found.is_stored),
            keys.get((each.dependent, each.referenced)),
        )
        for each in found.candidates
    ]


@routes.post("/rules/discover")
async def run_discovery(request: web.Request) -> web.StreamResponse:
    form, progress = await read_form(request), Progress()
    site, is_stored = form.text("site").strip(), is_from_archive(request, dict(form.pairs))
    if is_stored:
        refuse_files(site)
    if not site:
        raise BadInputError("name a site or a folder.")
    return await reported(request, progress, lambda: _discovered(request, site, progress, is_stored))


def _discovered(request: web.Request, site: str, progress: Progress, is_stored: bool) -> Report:
    from revoir.consistency.discovery import discover  # Its libraries are slow to import.

    def advance(done: int, known: int) -> None:
        if progress.is_stopped:
            raise StoppedError("stopped before the end.")
        progress.done, progress.total = done, known

    request[READER].drop_the_forgotten()
    memory = request[READER].recent.rules
    with pages_for(request, is_stored) as pages:
        start = site if is_url(site) else str(pages.path_of(site))  # As an accepted rule will spell its pages.
        found = discover(pages.site(start, advance), warn=pages.warnings.append, source=pages)
    counts = f"{counted(len(found), 'candidate')} on {counted(progress.done, 'page')}, best first."
    message = " ".join([counts, *pages.warnings[:3], *pages.warnings[3:][-1:]])
    memory.discovery = Discovery(site, is_stored, message, found)
    return {"message": message}
