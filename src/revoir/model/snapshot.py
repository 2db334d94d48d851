"""The web as it was at one moment."""

from dataclasses import dataclass

from revoir.model.moments import BEGINNING, END, Clock, Moment, local_time


@dataclass(frozen=True, slots=True)
class Snapshot:
    """One that `first` or `last` took from a visit names it, and shows what loaded with it just after the moment."""

    moment: Moment
    visit_id: int | None = None


def named(moment: Moment) -> str:
    """The moment for people, in local time."""
    if moment.until == END:
        return "the latest stored"
    start = "" if moment.since == BEGINNING else f"{local_time(moment.since)} to "
    return f"{start}{local_time(moment.until)}{', by publication' if moment.clock is Clock.PUBLISHED else ''}"
