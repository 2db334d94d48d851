"""When and where the user browsed: trails, and statistics."""

from collections.abc import Callable
from datetime import date, datetime
from typing import Any, TypeVar

import msgspec

from revoir.api.base import Detailed, Topic, When, check_paging
from revoir.archive.read import trails
from revoir.archive.statistics.activity import Activity, Tally, activity, by_site
from revoir.archive.statistics.space import Space, Totals, space
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.moments import BEGINNING, END, LATEST, from_datetime, local_day, now, to_datetime
from revoir.model.moments.parsing import parse_during
from revoir.model.retention.growth import Projection
from revoir.model.trails import Move, TrailStep

_Sums = TypeVar("_Sums")


class VisitTrail(Detailed[trails.Trail], frozen=True):
    """`before` ends with the visit that led here. `after` is flat and in order of time; `led_by` gives its tree."""

    before: list[TrailStep]
    visit: TrailStep
    after: list[TrailStep]


class SiteVisits(msgspec.Struct, frozen=True):
    site: str
    visits: int


class PeriodTrails(Detailed[str], frozen=True):
    """Its details are the period as text, which was chosen if none was given."""

    since: datetime | None
    until: datetime
    visits: list[TrailStep]
    sites: list[SiteVisits]
    moves: list[Move]


class VisitSums(msgspec.Struct, frozen=True, kw_only=True):
    visits: int
    dwell_seconds: float


class ByDay(VisitSums, frozen=True):
    day: date


class ByHour(VisitSums, frozen=True):
    hour: int


class BySite(VisitSums, frozen=True):
    site: str


class ByPerson(VisitSums, frozen=True):
    person: str


class ByMachine(VisitSums, frozen=True):
    machine: str


class SiteSpace(msgspec.Struct, frozen=True):
    site: str
    bytes: int


class TypeSpace(msgspec.Struct, frozen=True):
    type: str
    bytes: int


class DayGrowth(msgspec.Struct, frozen=True):
    day: date
    bytes: int


class Stats(Totals, frozen=True):
    """Days and hours are local. `by_person` and `by_machine` are empty unless there are several."""

    deduplication_saved_bytes: int
    compression_saved_bytes: int
    by_day: list[ByDay]
    by_hour: list[ByHour]
    by_site: list[BySite]
    by_person: list[ByPerson]
    by_machine: list[ByMachine]
    space_by_site: list[SiteSpace]
    space_by_type: list[TypeSpace]
    growth: list[DayGrowth]
    in_a_year: Projection | None


class BrowsingHistory(Topic):
    """`during` is a day or a range, such as `yesterday` or `2026-11-02..2026-11-08`."""

    def trail(self, visit: str | int, *, at: When = None, clock: str = "seen", limit: int | None = None) -> VisitTrail:
        """How a visit was reached and where it led, up to `limit` visits each way. Give its id, or its page's URL."""
        check_paging(limit)
        if isinstance(visit, str):
            from revoir.replay.resolver import Resolver  # Statistics do without it.

            url, moment = self._addressed(visit, at, clock)
            if not (found := Resolver(self._archive).page(url, moment)):
                when = "" if moment.until == END else " as of that moment"
                raise NotStoredError(f"there is no visit to {url}{when}.")
            visit = found.id
        elif at is not None:
            raise BadInputError("a moment chooses among the visits to a URL, so it does not go with an id.")
        trail = trails.of_visit(self._archive, visit, limit)
        return VisitTrail(trail.before, trail.visit, trail.after).with_details(trail)

    def trails(self, during: str | None = None, *, limit: int | None = None, offset: int = 0) -> PeriodTrails:
        """The browsing of a period, by default the last day with any. `limit` and `offset` apply to `visits` alone."""
        check_paging(limit, offset)
        archive = self._archive
        during = during or str(local_day(trails.last_start(archive, END) or now()))
        period = parse_during(during)
        return PeriodTrails(
            None if period.since == BEGINNING else to_datetime(period.since),
            to_datetime(period.until),
            trails.during(archive, period, trails.ALL if limit is None else limit, offset),
            [SiteVisits(site.key, site.visits) for site in by_site(archive, period)],
            trails.moves(archive, period),
        ).with_details(during)

    def days_around(self, period: PeriodTrails) -> tuple[date | None, date | None]:
        """The nearest days with visits, before it and after it."""
        earlier = trails.last_start(self._archive, from_datetime(period.since)) if period.since else None
        later = trails.first_start(self._archive, from_datetime(period.until))
        return None if earlier is None else local_day(earlier), None if later is None else local_day(later)

    def stats(self, during: str | None = None, *, breakdowns: bool = True) -> Stats:
        """How much the archive holds and how it grows, with `breakdowns` of the visits of a period, or of all."""
        browsing, used = self.activity(during) if breakdowns else Activity([], [], [], [], []), self.space()
        return Stats(
            **msgspec.structs.asdict(used.totals),
            deduplication_saved_bytes=used.saved_by_deduplication,
            compression_saved_bytes=used.saved_by_compression,
            by_day=_sums(ByDay, browsing.days),
            by_hour=_sums(ByHour, browsing.hours),
            by_site=_sums(BySite, browsing.sites),
            by_person=_sums(ByPerson, browsing.people),
            by_machine=_sums(ByMachine, browsing.machines),
            space_by_site=[SiteSpace(*item) for item in used.sites.items()],
            space_by_type=[TypeSpace(*item) for item in used.types.items()],
            growth=[DayGrowth(*item) for item in used.added.items()],
            in_a_year=used.projection,
        )

    def activity(self, during: str | None = None) -> Activity:
        """The half of `stats` that is about visits, as the manager charts it."""
        return activity(self._archive, parse_during(during) if during else LATEST)

    def space(self) -> Space:
        """The half that is about bytes."""
        return space(self._archive, date.today())


def _sums(kind: Callable[..., _Sums], tallies: list[Tally[Any]]) -> list[_Sums]:
    return [kind(one.key, visits=one.visits, dwell_seconds=one.dwell_seconds) for one in tallies]
