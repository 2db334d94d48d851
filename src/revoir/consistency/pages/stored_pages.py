"""Pages as the archive held them at a moment."""

from revoir.archive.archive import Archive
from revoir.consistency.pages.document import LoadedPage
from revoir.model import limits
from revoir.model.errors import LimitError, NotStoredError
from revoir.model.gaps import is_only_doubt, is_withheld, lacks_content
from revoir.model.moments import Moment, local_time
from revoir.model.outcomes import Outcome
from revoir.model.stored import StoredExchange, StoredVisit, problem
from revoir.model.values import Request
from revoir.replay.content import content_of
from revoir.replay.resolver import Resolver

_HTML = ("", "text/html", "application/xhtml+xml")


def read_stored(archive: Archive, url: str, moment: Moment) -> LoadedPage:
    """The rendering if there is one, so that lists built by scripts are there; else the source."""
    resolver = Resolver(archive)
    visit = resolver.page(url, moment)
    source = resolver.source(visit) if visit else None
    if source is None:  # A frame or a feed is stored without being a page.
        found = resolver.follow(Request(url), moment)
        visit, source = None, found.exchange if found else None
    if source is None:
        first = resolver.first_visit(url)
        hint = f" at that moment. It was first seen at {local_time(first.started)}" if first else ""
        raise NotStoredError(f"{url} is not in the archive{hint}.")
    if cause := _problem(source, visit) or (visit and resolver.cause_of_failure(visit)):
        raise NotStoredError(f"{url} failed to load at {local_time(source.seen)}: {cause}.")
    return (visit and _rendered(archive, url, visit, source, moment)) or _source(archive, url, source)


def _problem(source: StoredExchange, visit: StoredVisit | None) -> str | None:
    is_in_doubt = is_only_doubt(source.error) or is_withheld(source.error)
    is_vouched_for = is_in_doubt and visit is not None and visit.outcome is Outcome.GOOD
    return problem(source.status, source.error if lacks_content(source.error) and not is_vouched_for else None)


def _rendered(
    archive: Archive, name: str, visit: StoredVisit, source: StoredExchange, moment: Moment
) -> LoadedPage | None:
    rendering = Resolver(archive).rendering(visit, moment) if source.media_type in _HTML else None
    if rendering is None:
        return None
    data, content_type = archive.bodies.read(rendering.body.id), "text/html; charset=utf-8"
    return LoadedPage(name=name, url=visit.url, data=data, content_type=content_type, path=None, seen=visit.started)


def _source(archive: Archive, name: str, source: StoredExchange) -> LoadedPage:
    content = content_of(archive, source)
    if content is None:
        raise NotStoredError(f"{name} has no stored body: {source.error}.")
    if content.size > limits.PARSED_BYTES:
        raise LimitError(f"{name} is over the limit of {limits.PARSED_BYTES // limits.MIB} MiB for a page.")
    data = content.read()
    return LoadedPage(
        name=name, url=source.url, data=data, content_type=source.content_type, path=None, seen=source.seen
    )


def stored_under(archive: Archive, prefix: str, moment: Moment) -> list[str]:
    """The URLs of the pages that had been seen by the moment, one spelling of each."""
    resolver = Resolver(archive)
    shown = (resolver.page(spellings[0].url, moment) for spellings in archive.pages.under(prefix))
    urls = {visit.url for visit in shown if visit and visit.version_id is not None}
    return sorted(urls, key=lambda url: (url.count("/"), url))
