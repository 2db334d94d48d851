"""How a page has changed: its time line, and the difference between two of its copies."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import msgspec

from revoir.api.base import Detailed, Topic, When, moment_of
from revoir.api.pages.reading import FailedVisit
from revoir.archive.changes import Sighting
from revoir.archive.read.failures import VisitFailure, failures
from revoir.changes.comparison import ComparedSide, Comparison, compare, last_two_versions, side_of, sides_at
from revoir.changes.differences import Difference
from revoir.changes.folding import Cell, FoldedRow, Outage, TimelineEntry, fold, strip, with_outages
from revoir.changes.text_diff import Change
from revoir.changes.timeline import MutedPart, compared_entries, muted_parts
from revoir.model.addresses.urls import typed_url
from revoir.model.annotations import PageMarks
from revoir.model.errors import BadInputError
from revoir.model.moments import END, LATEST, to_datetime
from revoir.model.stored import Page, StoredExchange
from revoir.model.values import Kind
from revoir.replay.absent import required_page
from revoir.replay.resolver import Resolver

_SECONDS_BEFORE_ANSWERING = 0.1
_RELATED = 6


class Replacement(msgspec.Struct, frozen=True):
    old: str
    new: str


class TimelineVisit(msgspec.Struct, frozen=True):
    id: int
    start: datetime
    dwell_seconds: float


class TimelineVersion(msgspec.Struct, frozen=True):
    """A page that goes A, B, A has the numbers 1, 2, 1."""

    id: int
    number: int
    problem: str | None
    visits: list[TimelineVisit]


class TimelineRow(Detailed[FoldedRow], frozen=True):
    """Either versions that show the same, with their edits since the row before, or a run of failed visits."""

    first_visit: datetime
    last_visit: datetime
    edits: list[Replacement]
    pictures: list[Replacement]
    versions: list[TimelineVersion]
    failures: list[FailedVisit]


class DiffSide(msgspec.Struct, frozen=True):
    url: str
    title: str
    at: datetime
    visit: int
    version: int | None


class DiffText(msgspec.Struct, frozen=True):
    change: Change
    text: str


class DiffResponse(msgspec.Struct, frozen=True):
    status: int | None
    error: str | None
    size: int | None
    sha256: str | None


class DiffComponent(msgspec.Struct, frozen=True):
    change: str
    url: str
    kind: Kind
    old: DiffResponse | None
    new: DiffResponse | None


class Diff(Detailed[Comparison], frozen=True):
    """It is `coarse` if some stretch differs too much to compare word by word, and counts as replaced whole."""

    old: DiffSide
    new: DiffSide
    text_changed: bool
    words_removed: int
    words_added: int
    coarse: bool
    text: list[DiffText]
    pictures: list[Replacement]
    components: list[DiffComponent]


@dataclass(frozen=True, slots=True)
class PageOverview:
    """All that the manager shows of one page. Lists are oldest first; `pending` versions are not compared yet."""

    page: Page
    marks: PageMarks
    entries: list[TimelineEntry]
    rows: list[FoldedRow]
    events: list[FoldedRow | Outage]
    cells: list[Cell]
    can_fold: bool
    pending: int
    last_failure: VisitFailure | None
    muted: set[str]
    muted_parts: list[MutedPart]
    related: list[Page]
    count_states: Callable[[int], int]


class PageChanges(Topic):
    def timeline(self, url: str) -> list[TimelineRow]:
        """A page's versions and failed visits, oldest first. Versions that show the same share a row."""
        archive = self._archive
        page_id = required_page(Resolver(archive), typed_url(url), LATEST).page_id
        rows = fold(compared_entries(archive, page_id), archive.annotations.muted_places(page_id))
        return list(map(_row, with_outages(rows, failures(archive, page_id))))

    def diff(self, url: str, old: When = None, new: When = None, *, clock: str = "seen") -> Diff:
        """What changed in a page between two moments or, given neither, between its last two versions."""
        if (old is None) != (new is None):
            raise BadInputError("give two moments or none.")
        archive, url, moments = self._archive, typed_url(url), [moment_of(when, clock) for when in (old, new)]
        with archive.snapshot():
            if old is None:
                first, second = last_two_versions(archive, required_page(Resolver(archive), url, LATEST).page_id)
            else:
                first, second = sides_at(archive, url, moments)
            return _diff(compare(archive, first, second))

    # The manager's views, which name pages and visits by their ids and do not wait long for comparisons.

    def overview(self, page_id: int, unfolded: bool) -> PageOverview:
        from revoir.search.results import related_pages  # Slow to import, and no command needs it.

        archive = self._archive
        page, entries = archive.pages.required(page_id), compared_entries(archive, page_id, _SECONDS_BEFORE_ANSWERING)
        mutes, failed = archive.annotations.mutes_for(page_id), failures(archive, page_id)
        muted = {mute.place for mute in mutes}
        folded = fold(entries, muted)
        rows = [FoldedRow([entry], entry.differences or []) for entry in entries] if unfolded else folded
        has_failed_last = failed and (not entries or failed[-1].time > entries[-1].shown.started)
        return PageOverview(
            page=archive.changes.with_kept_redraws([page])[0],
            marks=archive.annotations.of(page_id),
            entries=entries,
            rows=rows,
            events=with_outages(rows, failed),
            cells=strip(folded, failed),
            can_fold=len(folded) < len(entries),
            pending=_pending(entries),
            last_failure=failed[-1] if has_failed_last else None,
            muted=muted,
            muted_parts=muted_parts(archive, mutes),
            related=related_pages(archive, page_id, _RELATED),
            count_states=partial(archive.visits.states.count, up_to=END),
        )

    def compare_pending(self, page_id: int, seconds: float) -> int:
        """Compares some more versions, and says how many are left."""
        return _pending(compared_entries(self._archive, page_id, seconds))

    def compare_latest(self, page_id: int) -> Comparison:
        return compare(self._archive, *last_two_versions(self._archive, page_id))

    def compare_visits(self, one_id: int, other_id: int) -> Comparison:
        """The earlier one is the old side."""
        visits = sorted(map(Resolver(self._archive).visit, (one_id, other_id)), key=lambda visit: visit.started)
        return compare(self._archive, *(side_of(self._archive, visit) for visit in visits))

    def copies_around(self, comparison: Comparison) -> tuple[Sighting | None, Sighting | None]:
        """The version before its old side, and the one after its new side."""
        old, new = comparison.old.visit, comparison.new.visit
        entries = compared_entries(self._archive, new.page_id, _SECONDS_BEFORE_ANSWERING)
        earlier = next((one.shown for one in reversed(entries) if one.visits[-1].started < old.started), None)
        return earlier, next((one.shown for one in entries if one.visits[0].started > new.started), None)


def _pending(entries: list[TimelineEntry]) -> int:
    return sum(entry.differences is None for entry in entries[1:])


def _row(event: FoldedRow | Outage) -> TimelineRow:
    if isinstance(event, Outage):
        failed = list(map(FailedVisit.of, event.failures))
        return TimelineRow(failed[0].at, failed[-1].at, [], [], [], failed)
    first, last = to_datetime(event.started), to_datetime(event.entries[-1].visits[-1].started)
    edits, pictures = _replacements(event.text_edits), _replacements(event.picture_edits)
    return TimelineRow(first, last, edits, pictures, list(map(_version, event.entries)), []).with_details(event)


def _replacements(differences: list[Difference]) -> list[Replacement]:
    return [Replacement(one.old, one.new) for one in differences]


def _version(entry: TimelineEntry) -> TimelineVersion:
    visits = [
        TimelineVisit(one.id, to_datetime(one.started), one.dwell_seconds) for one in entry.visits if one.is_visit
    ]
    return TimelineVersion(entry.shown.version_id, entry.number, entry.shown.problem, visits)


def _diff(comparison: Comparison) -> Diff:
    def side(one: ComparedSide) -> DiffSide:
        visit = one.visit
        return DiffSide(visit.url, visit.title, to_datetime(comparison.time_of(one)), visit.id, visit.version_id)

    text = comparison.text
    components = [
        DiffComponent(one.change, one.latest.url, one.latest.kind, _response(one.old), _response(one.new))
        for one in comparison.components
    ]
    return Diff(
        old=side(comparison.old),
        new=side(comparison.new),
        text_changed=not text.is_same,
        words_removed=text.count("removed"),
        words_added=text.count("added"),
        coarse=text.is_coarse,
        text=[DiffText(*piece) for piece in text.pieces],
        pictures=_replacements(comparison.pictures),
        components=components,
    ).with_details(comparison)


def _response(exchange: StoredExchange | None) -> DiffResponse | None:
    if exchange is None:
        return None
    size, sha256 = (exchange.body.size, exchange.body.sha256.hex()) if exchange.body else (None, None)
    return DiffResponse(exchange.status, str(exchange.error) if exchange.error else None, size, sha256)
