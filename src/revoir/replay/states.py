"""Which state of a visit was on the screen at a moment, and what must be said where that is not known."""

from dataclasses import dataclass
from typing import Self

from revoir.archive.read.renderings import Renderings
from revoir.archive.read.visits import Visits
from revoir.model import limits
from revoir.model.moments import BEGINNING, END, SECOND, Clock, Moment, local_time, now, to_datetime
from revoir.model.stored import LaterRendering, StoredRendering, StoredVisit
from revoir.model.text import human_duration

_LISTED_AROUND = 3


def opening_state(renderings: Renderings, visit: StoredVisit) -> StoredRendering | None:
    """The first state, if it came as the page loaded. Then it stands for the start of the visit."""
    first = next(iter(renderings.since(visit.id, BEGINNING, 1)), None)
    return first if first and first.taken <= visit.started + limits.LOADING_SECONDS * SECOND else None


def state_at(renderings: Renderings, visit: StoredVisit, moment: Moment) -> StoredRendering | None:
    """States have no time by the clock of publication, which gives the last."""
    time = moment.until if moment.clock is Clock.SEEN else END
    return next(iter(renderings.up_to(visit.id, time, 1)), None) or opening_state(renderings, visit)


def tab_at(visits: Visits, latest: StoredVisit, moment: Moment) -> StoredVisit:
    """Of a page that was open more than once, the visit that had changed last."""
    if moment.clock is not Clock.SEEN or moment.until == END or moment.since != BEGINNING:
        return latest
    shown_id = visits.states.visit_shown_at(latest.id, moment.until)
    return latest if shown_id == latest.id else visits.get(shown_id) or latest


def time_of(renderings: Renderings, visit: StoredVisit, state: StoredRendering | None) -> int:
    """The time under which a state is known: that of its visit, if it stands for the start."""
    return state.taken if state and state != opening_state(renderings, visit) else visit.started


def doubt_about(renderings: Renderings, visit: StoredVisit, moment: Moment) -> str | None:
    """How the state of this moment may differ from what was on the screen then."""
    if moment.clock is not Clock.SEEN or moment.until == END:
        return None
    time, state = min(moment.until, now()), state_at(renderings, visit, moment)
    if state and state.taken > moment.until:
        return f"The page was still loading at that moment. This is its first state, {_span(state.taken - time)} later."
    if state and state.until is not None and state.until <= time:
        return (
            f"This picture was {_span(time - state.taken)} old at that moment: it is from {local_time(state.taken)}. "
            "What the page showed in between was not recorded."
        )
    if not state and (later := renderings.since(visit.id, BEGINNING, 1)):
        return (
            "What was on the screen at that moment was not recorded. "
            f"The visit's first state is from {local_time(later[0].taken)}, {_span(later[0].taken - time)} later."
        )
    return None


def made_later(rendering: LaterRendering) -> str:
    return (
        f"This rendering was made on {local_time(rendering.taken)}, by running the stored scripts. "
        "It may differ from what was seen."
    )


def _span(microseconds: int) -> str:
    return "under a second" if microseconds < SECOND else human_duration(microseconds / SECOND)


@dataclass(frozen=True, slots=True)
class Steps:
    """The states that the bar leads to, by their numbers: the first, the last, and those near the one shown."""

    number: int  # 0 for the source.
    total: int
    listed: dict[int, StoredRendering]

    @classmethod
    def around(cls, states: Renderings, visit_id: int, shown: StoredRendering | None) -> Self:
        time = shown.taken if shown else BEGINNING
        number, total = states.count(visit_id, time), states.count(visit_id, END)
        listed = {number - back: one for back, one in enumerate(states.up_to(visit_id, time, _LISTED_AROUND + 1))}
        listed |= dict(enumerate(states.since(visit_id, time + 1, _LISTED_AROUND), number + 1))
        listed |= dict(enumerate(states.since(visit_id, BEGINNING, 1), 1))
        listed |= dict(enumerate(states.up_to(visit_id, END, 1), total))
        return cls(number, total, dict(sorted(listed.items())))

    def clock(self, number: int) -> str:
        return f"{to_datetime(self.listed[number].taken).astimezone():%H:%M:%S}"
