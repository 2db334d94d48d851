"""Points and ranges of time: as stored, as shown, and as typed.

docs/reference/filters-and-moments.md describes what can be typed.

The grammar uses every word, or refuses. Its layers, from the bottom:

- `standalone` reads what stands alone: `20261102`, `3 days ago`, `the last hour`, `last spring`.
- `phrases` reads the fields of a date and a time of day, and `dates` finds when that was.
- `ends` lets the two ends of a range fill in each other's fields.
- `bounds` knows the words that open a range, and `grammar` finds those and the words that join two ends.
- `parsing` says what a reading means as a moment, and as a range.
"""

from revoir.model.moments.instants import (
    BEGINNING,
    DAY,
    END,
    HOUR,
    LATEST,
    MINUTE,
    SECOND,
    Clock,
    Moment,
    describe_instant,
    describe_range,
    exact_stamp,
    from_datetime,
    http_date,
    human_time,
    local_day,
    local_time,
    now,
    parse_http_date,
    published,
    rfc3339,
    stamp,
    to_datetime,
)
from revoir.model.moments.parsing import parse_moment, parse_period, parse_range

__all__ = [
    "BEGINNING",
    "DAY",
    "END",
    "HOUR",
    "LATEST",
    "MINUTE",
    "SECOND",
    "Clock",
    "Moment",
    "describe_instant",
    "describe_range",
    "exact_stamp",
    "from_datetime",
    "http_date",
    "human_time",
    "local_day",
    "local_time",
    "now",
    "parse_http_date",
    "parse_moment",
    "parse_period",
    "parse_range",
    "published",
    "rfc3339",
    "stamp",
    "to_datetime",
]
