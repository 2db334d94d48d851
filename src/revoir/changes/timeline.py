"""A page's time line. The differences between successive copies are worked out once, and kept in the archive."""

import functools
import json
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, pairwise
from typing import NamedTuple

from revoir.archive.annotations import Mute
from revoir.archive.archive import Archive
from revoir.archive.changes import ALL_TIME, CopyPair, Sighting
from revoir.changes.clocks import ViewingTimes
from revoir.changes.components import Pictures, component_changes, picture_differences, pictures_of
from revoir.changes.differences import Difference, Nature, bounded, place_of, text_differences
from revoir.changes.folding import TimelineEntry
from revoir.changes.shown import OnScreen, shown_in
from revoir.model.errors import ArchiveError, BadInputError, DamageError, NotStoredError
from revoir.model.stored import StoredVisit
from revoir.model.values import Kind
from revoir.protocol.calls import REFUSALS, Job, in_service, owner_of
from revoir.replay.resolver import Resolver
from revoir.system.child import ChildFailedError

_ADDRESS_CHARACTERS = 200
_FIRST_REACH = 20
_STEP_SECONDS = 0.1  # The viewer waits for its arrows.


class MutedPart(NamedTuple):
    """A mute holds no text, so its example is the latest change at its place on the page where it was made."""

    mute: Mute
    example: Difference | None

    @property
    def is_list(self) -> bool:
        return self.example is not None and self.example.list_place == self.mute.place


class TimeLine:
    """`entries` are oldest first. Each has its differences if they were kept, or once `compare` has reached it."""

    def __init__(self, archive: Archive, page_id: int, period: tuple[int, int] = ALL_TIME) -> None:
        self._archive = archive
        self.sightings = archive.changes.sightings(page_id, period)
        self.entries = _entries(self.sightings)
        self._kept = archive.changes.differences(page_id, period) if len(self.sightings) > 1 else {}
        self.found: list[tuple[CopyPair, str]] = []  # Not kept yet.
        self._read = functools.lru_cache(2)(functools.partial(_read, archive))
        self.is_damaged = False

    def compare(self, seconds: float = math.inf) -> Iterator[tuple[TimelineEntry, TimelineEntry]]:
        """Each pair that now has its differences, newest first. After about this long, only kept ones are read."""
        deadline, has_time = time.monotonic() + seconds, True
        for old, new in reversed(list(pairwise(self.entries))):
            is_kept = CopyPair.between(old.shown, new.first_shown) in self._kept
            if is_kept or has_time:
                self._compare_pair(old, new)
                has_time = has_time and (is_kept or time.monotonic() < deadline)
                yield old, new

    def redraws(self, may_go_on: Callable[[], bool]) -> list[TimelineEntry] | None:
        """The entries that follow one of the same version, with their differences. None if told to stop first."""
        pairs = [(old, new) for old, new in pairwise(self.entries) if old.number == new.number]
        for old, new in pairs:
            is_known = new.differences is not None or CopyPair.between(old.shown, new.first_shown) in self._kept
            if not (is_known or may_go_on()):
                return None
            self._compare_pair(old, new)
        return [new for _, new in pairs]

    def neighbours(self, visit: StoredVisit) -> tuple[Sighting | None, Sighting | None]:
        """The nearest earlier and later copies that were another version, or showed something else."""
        order = visit.started, visit.id
        before = [entry for entry in self.entries if (entry.visits[0].started, entry.visits[0].id) <= order]
        after = self.entries[len(before) :]
        if not visit.is_copy:
            earlier = [one for one in self.sightings if (one.started, one.id) < order]
            return next(reversed(earlier), None), next(iter(self.sightings[len(earlier) :]), None)
        old, _ = self._first_change((old, new) for new, old in pairwise(reversed(before)))
        _, new = self._first_change(pairwise(before[-1:] + after))
        return old.visits[-1] if old else None, new.visits[0] if new else None

    def _first_change(
        self, pairs: Iterable[tuple[TimelineEntry, TimelineEntry]]
    ) -> tuple[TimelineEntry, TimelineEntry] | tuple[None, None]:
        """Once time is up, a pair that was not compared counts as one."""
        deadline = time.monotonic() + _STEP_SECONDS
        for old, new in pairs:
            if old.number == new.number and time.monotonic() < deadline:
                self._compare_pair(old, new)
            if not is_repeat(old, new):
                return old, new
        return None, None

    def _compare_pair(self, old: TimelineEntry, new: TimelineEntry) -> None:
        if new.differences is not None:
            return
        pair = CopyPair.between(old.shown, new.first_shown)
        if pair in self._kept:
            new.differences = [Difference(Nature(nature), *rest) for nature, *rest in json.loads(self._kept[pair])]
            return
        try:
            new.differences = self._differences(old.shown, new.first_shown)
            self.found.append((pair, json.dumps(new.differences)))
        except (DamageError, NotStoredError, ChildFailedError):  # That may pass, so the result is not kept.
            new.differences, self.is_damaged = [Difference(Nature.FILE)], True

    def stale(self) -> list[CopyPair]:
        """Of a whole time line's kept pairs. A visit that went on may have come to show the same as its neighbour."""
        pairs = {CopyPair.between(old.shown, new.first_shown) for old, new in pairwise(self.entries)}
        return list(self._kept.keys() - pairs)

    def _differences(self, old: Sighting, new: Sighting) -> list[Difference]:
        (new_shown, new_pictures), (old_shown, old_pictures) = self._read(new.id), self._read(old.id)
        seen = (ViewingTimes(one.started, one.rendered or one.started) for one in (old, new))
        in_text = text_differences(old_shown, new_shown, *seen)
        in_data = () if old.rendered and new.rendered else self._data_differences(old, new)
        found = bounded(chain(in_text, picture_differences(old_pictures, new_pictures), in_data))
        if old.body_id == new.body_id or (old_shown.is_all and new_shown.is_all):
            return found
        source = self._archive.visits.source(new.id)
        is_picture = source is not None and source.media_type.startswith("image/")
        has_edits = any(one.is_edit(()) for one in found)
        return found if has_edits else [Difference(Nature.PICTURE if is_picture else Nature.FILE)]

    def _data_differences(self, old: Sighting, new: Sighting) -> Iterator[Difference]:
        source = self._archive.visits.source(new.id)
        for change, latest, *_ in component_changes(*(self._archive.visits.components(one.id) for one in (old, new))):
            if change == "changed" and latest.kind in (Kind.API, Kind.FRAME) and latest != source:
                address = latest.url.partition("?")[0][:_ADDRESS_CHARACTERS]
                yield Difference(Nature.DATA, place_of("data", address), old=address, new=address)


def neighbours_of(archive: Archive, visit: StoredVisit) -> tuple[Sighting | None, Sighting | None]:
    """As `TimeLine.neighbours`. It reads no more of a long history than it must."""
    reach = _FIRST_REACH
    while True:
        period = archive.changes.period_around(visit.page_id, visit.started, reach)
        found = TimeLine(archive, visit.page_id, period).neighbours(visit)
        if all(one or end in ALL_TIME for one, end in zip(found, period, strict=True)):
            return found
        reach *= _FIRST_REACH


def compared_entries(archive: Archive, page_id: int, seconds: float = math.inf) -> list[TimelineEntry]:
    """With their differences. Those not yet kept are worked out newest first, for about this long."""
    line = TimeLine(archive, page_id)
    for _ in line.compare(seconds):
        pass
    if (stale := line.stale()) or line.found:
        with suppress(ArchiveError, *REFUSALS):
            _keep(owner_of(archive), line.found, stale)
    entries: list[TimelineEntry] = []
    for entry in line.entries:
        if entries and is_repeat(entries[-1], entry):
            entries[-1].visits += entry.visits
        else:
            entries.append(entry)
    return entries


def is_repeat(old: TimelineEntry, new: TimelineEntry) -> bool:
    """Renderings of one version may differ only in what is not shown, such as the size of the window."""
    return old.number == new.number and new.differences == []


def muted_parts(archive: Archive, mutes: list[Mute]) -> list[MutedPart]:
    examples: dict[tuple[int, str], Difference] = {}
    for page_id in {mute.page_id for mute in mutes}:
        for _, entry in TimeLine(archive, page_id).compare(seconds=0):
            for one in entry.differences or ():
                examples.setdefault((page_id, one.place), one)
                examples.setdefault((page_id, one.list_place), one)
    return [MutedPart(mute, examples.get((mute.page_id, mute.place))) for mute in mutes]


@in_service
def _keep(job: Job, found: list[tuple[CopyPair, str]], stale: list[CopyPair]) -> None:
    job.archive.changes.keep_differences(found, stale)


def _entries(visits: list[Sighting]) -> list[TimelineEntry]:
    numbers: dict[int, int] = {}
    entries: list[TimelineEntry] = []
    shown = None
    for visit in visits:
        if shown and _show_the_same(shown, visit):
            entries[-1].visits.append(visit)
            shown = visit if visit.rendered else shown
        else:
            entries.append(TimelineEntry(numbers.setdefault(visit.version_id, len(numbers) + 1), [visit]))
            shown = visit
    return entries


def _show_the_same(old: Sighting, new: Sighting) -> bool:
    """Without a rendering, all that is known of a visit is its version."""
    is_drawn_alike = old.body_id == new.body_id and old.late_pictures == new.late_pictures
    return old.version_id == new.version_id and (is_drawn_alike or bool(old.rendered) != bool(new.rendered))


def _read(archive: Archive, visit_id: int) -> tuple[OnScreen, Pictures]:
    if not (visit := archive.visits.get(visit_id)):
        raise NotStoredError("The archive holds no such visit.")
    try:
        shown = shown_in(archive, visit, Resolver(archive).rendering(visit))
    except BadInputError:  # Past a limit. The version gets a row of its own, and comparing it names the cause.
        shown = OnScreen(is_all=False)
    return shown, pictures_of(archive, visit_id, shown)
