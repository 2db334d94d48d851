"""The day or range that trails, statistics, exports and forgetting are about."""

from revoir.model.moments import END, Moment, now, parse_range


def parse_during(text: str, *, to_delete: bool = False) -> Moment:
    """As `parse_range`, but a range with no end, such as `since noon`, ends now."""
    current = now()
    since, until = parse_range(text, current, to_delete=to_delete)
    return Moment(max(since, current) if until == END else until, since)
