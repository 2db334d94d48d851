"""Choosing what to show of a page, and writing it."""

from contextlib import suppress
from html import escape
from importlib.resources import files
from typing import BinaryIO

from revoir.formats.exporting.export import Export
from revoir.formats.single_file.inliner import UTF8_HTML, Inliner
from revoir.model.errors import BadInputError, DamageError, NotStoredError
from revoir.model.gaps import is_damage
from revoir.model.moments import rfc3339
from revoir.model.stored import StoredRendering, StoredVisit
from revoir.model.text import counted
from revoir.replay.resolver import Resolver
from revoir.replay.states import doubt_about, time_of

_CHARSET = '<meta charset="utf-8">'  # The rewriter puts it first in the head.
_HEAD = files(__package__).joinpath("head.html").read_text("utf-8").replace("\n", "")


def write(job: Export, file: BinaryIO) -> None:
    resolver = Resolver(job.archive)
    # One view, because a page that is still open may replace its latest state.
    with job.archive.snapshot():
        visit = _latest_with_content(job, resolver)
        inliner = Inliner(job.archive, visit, job.filter)
        states, moment = job.archive.visits.states, job.chosen.shown_at
        state = resolver.rendering(visit, moment)
        if doubt := doubt_about(states, visit, moment):
            job.warn(doubt if state else f"{doubt} The file holds the page's source.")
        markup, seen = _markup(job, inliner, resolver, visit, state), time_of(states, visit, state)
    about = {"url": job.filter.url(visit.url), "seen": rfc3339(seen)}
    origin = "".join(f'<meta name="revoir-{name}" content="{escape(value)}">' for name, value in about.items())
    # The byte order mark holds however far into the file the head begins.
    file.write(markup.replace(_CHARSET, _CHARSET + _HEAD + origin, 1).encode("utf-8-sig", "replace"))
    job.progress(1, 1)
    for url, gap in inliner.damaged.items():
        job.report_missing(url, visit.started, gap)
    if left_out := {url: cause for url, cause in inliner.left_out.items() if url not in inliner.damaged}:
        url, cause = next(iter(left_out.items()))
        job.warn(f"left out {counted(len(left_out), 'component')}, such as {url}: {cause}.")


def _latest_with_content(job: Export, resolver: Resolver) -> StoredVisit:
    """A failed visit only if none is better."""
    for visit in sorted(job.chosen.visits(), key=lambda visit: (visit.outcome.rank, -visit.started, -visit.id)):
        source = resolver.source(visit)
        if source.body or is_damage(source.error) if source else resolver.rendering(visit):
            return visit
    raise NotStoredError("the archive holds no content of that page.")


def _markup(
    job: Export, inliner: Inliner, resolver: Resolver, visit: StoredVisit, rendering: StoredRendering | None
) -> str:
    source = resolver.source(visit)
    if source:
        with suppress(DamageError):  # It may name a secret that the rendering only shows, as in a password's input.
            job.filter.exchange(source)
    if not (source and source.media_type == "application/pdf") and rendering:
        try:
            return inliner.html(inliner.read(rendering.body), UTF8_HTML, visit.url, visit.url, is_rendering=True)
        except DamageError:
            job.report_missing(f"the rendering of {visit.url}, so the file shows its source", rendering.taken)
    if not (source or rendering):
        raise NotStoredError("the archive holds nothing of that page from so early a moment.")
    if not (source and source.body):
        raise NotStoredError(f"what the archive held of {visit.url} is damaged. Run `revoir verify`.")
    if source.media_type not in ("text/html", "application/xhtml+xml", ""):
        raise BadInputError(f"{visit.url} is {source.media_type}, not HTML. `revoir cat` gives the file itself.")
    return inliner.html(inliner.read(source.body), source.content_type, source.url, source.url, is_rendering=False)
