"""The attempts to load a page that did not give the page."""

from typing import NamedTuple

from revoir.archive.archive import Archive
from revoir.model.gaps import stored_gap
from revoir.model.moments import BEGINNING, END
from revoir.model.outcomes import Outcome
from revoir.model.stored import StoredExchange, failure_cause

_OWN = """SELECT started, visits.id, outcome, status, error FROM visits JOIN exchanges ON exchanges.id = source_id
    WHERE page_id = ? AND version_id IS NULL AND outcome NOT NULL AND started > ? AND started <= ?"""


class VisitFailure(NamedTuple):
    """For a redirect, the visit is the one that it ended in, if that was recorded."""

    time: int
    visit_id: int | None
    outcome: Outcome
    cause: str


def failures(archive: Archive, page_id: int, after: int = BEGINNING, until: int = END) -> list[VisitFailure]:
    """Oldest first."""
    found = [
        VisitFailure(started, visit_id, Outcome(outcome), failure_cause(Outcome(outcome), status, stored_gap(error)))
        for started, visit_id, outcome, status, error in archive.database.run(_OWN, (page_id, after, until))
    ]
    if page := archive.pages.get(page_id):
        redirects = (_led_astray(archive, page_id, one) for one in archive.exchanges.redirects(page.url, after, until))
        found += filter(None, redirects)
    return sorted(found, key=lambda failure: failure.time)


def _led_astray(archive: Archive, page_id: int, redirect: StoredExchange) -> VisitFailure | None:
    visit = archive.visits.redirected_by(redirect.id)
    if archive.exchanges.is_good(redirect) or (visit and visit.page_id == page_id):
        return None
    outcome, source = (visit.outcome, archive.visits.source(visit.id)) if visit else (Outcome.SIGN_IN, None)
    cause = failure_cause(outcome, source.status, source.error) if source else outcome.sentence
    return VisitFailure(redirect.seen, visit.id if visit else None, outcome, f"redirected to {cause}")
