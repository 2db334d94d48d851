"""The day or range that trails and statistics are about."""

from datetime import date

from revoir.model.moments import BEGINNING, SECOND, Moment, parse_moment, parse_period


def local_day(time: int) -> date:
    return date.fromtimestamp(time // SECOND)


def parse_during(text: str) -> Moment:
    """A range, or the whole of one period. An instant, such as `3 days ago`, stands for its day."""
    moment = parse_moment(text)
    if moment.since != BEGINNING:
        return moment
    since, until = parse_period(text)
    if since == until:
        since, until = parse_period(local_day(since).isoformat())
    return Moment(until, since)
