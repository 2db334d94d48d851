"""Two visits, compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from revoir.archive.archive import Archive
from revoir.changes.components import ComponentChange, component_changes, picture_differences, pictures_of
from revoir.changes.differences import Difference, Nature, bounded
from revoir.changes.shown import shown_in
from revoir.changes.text_diff import Passage, TextDiff, diff_text, passages
from revoir.changes.timeline import TimeLine, is_repeat
from revoir.model import limits
from revoir.model.errors import NotStoredError
from revoir.model.moments import END, LATEST, SECOND, Moment
from revoir.model.stored import StoredRendering, StoredVisit
from revoir.replay.absent import required_page
from revoir.replay.resolver import Resolver

_STATES_COMPARED = 20


@dataclass(frozen=True, slots=True)
class ComparedSide:
    """A visit in one of its states; with no rendering, its source."""

    visit: StoredVisit
    rendering: StoredRendering | None


@dataclass(frozen=True, slots=True)
class Comparison:
    old: ComparedSide
    new: ComparedSide
    text: TextDiff
    pictures: list[Difference]
    components: list[ComponentChange]

    @property
    def passages(self) -> list[Passage]:
        return passages(self.text.pieces)

    def time_of(self, side: ComparedSide) -> int:
        """Two states of one visit go by when they were shown."""
        return side.rendering.taken if side.rendering and self.old.visit == self.new.visit else side.visit.started


def side_of(archive: Archive, visit: StoredVisit, moment: Moment = LATEST) -> ComparedSide:
    return ComparedSide(visit, Resolver(archive).rendering(visit, moment))


def sides_at(archive: Archive, url: str, moments: Sequence[Moment]) -> list[ComparedSide]:
    """The second in which a visit began, as a time line prints it, names that visit and not its loading screen."""
    visits = [required_page(Resolver(archive), url, moment) for moment in moments]
    return [
        side_of(archive, visit, LATEST if visits[0] != visits[1] and moment.until - visit.started < SECOND else moment)
        for visit, moment in zip(visits, moments, strict=True)
    ]


def compare(archive: Archive, old: ComparedSide, new: ComparedSide) -> Comparison:
    shown = [shown_in(archive, side.visit, side.rendering) for side in (old, new)]
    text = diff_text(*("".join(f"{line}\n" for line in one.all_lines) for one in shown))
    loaded = (pictures_of(archive, side.visit.id, one) for side, one in zip((old, new), shown, strict=True))
    pictures = bounded(one for one in picture_differences(*loaded) if one.nature is Nature.PICTURE)
    components = component_changes(*(archive.visits.components(side.visit.id) for side in (old, new)))
    return Comparison(old, new, text, pictures, list(components))


def last_two_versions(archive: Archive, page_id: int) -> tuple[ComparedSide, ComparedSide]:
    """The latest copy, and the last before it that was another version or showed something else.

    Failing that, the last change while it was open.
    """
    line = TimeLine(archive, page_id)
    earlier = next((old for old, new in line.compare() if not is_repeat(old, new)), None)
    visits = [archive.visits.get(entry.shown.id) for entry in (earlier, line.entries[-1])] if earlier else [None]
    if visits[0] and visits[1]:
        return side_of(archive, visits[0]), side_of(archive, visits[1])
    for sighting in line.sightings[-1:]:
        if (visit := archive.visits.get(sighting.id)) and (sides := _last_change_within(archive, visit)):
            return sides
    raise NotStoredError("this page has only one version, so there is nothing to compare it with yet.")


def _last_change_within(archive: Archive, visit: StoredVisit) -> tuple[ComparedSide, ComparedSide] | None:
    """The last state, and the latest with other text. What gave way while the page was loading does not count."""
    loaded = visit.started + limits.LOADING_SECONDS * SECOND
    states = archive.visits.states.up_to(visit.id, END, _STATES_COMPARED)
    last = shown_in(archive, visit, states[0]).all_lines if states[1:] else None
    for later, earlier in pairwise(states):
        if later.taken > loaded and shown_in(archive, visit, earlier).all_lines != last:
            return ComparedSide(visit, earlier), ComparedSide(visit, states[0])
    return None
