"""What the grammar makes of a text, and how it refuses one."""

import re
from enum import Enum, auto
from typing import NamedTuple

from revoir.model.errors import BadInputError
from revoir.model.moments import HOUR

MINUTES_OR_MONTHS = re.compile(r"(?:(?<![\w.,])|(?<=[yr]))(\d[\d.,]*) ?m(?![a-z])")  # `6m`, and the end of `1y6m`


class TimeKind(Enum):
    PERIOD = auto()  # `yesterday`, `2026-11`, `14:05`
    ON_THE_HOUR = auto()  # `3pm`: that minute, or as a whole range that hour
    NOW = auto()
    DAYS_AGO = auto()  # `3 weeks ago`
    TIME_AGO = auto()  # `10 minutes ago`
    RECENT = auto()  # `the last 7 days`
    LENGTH = auto()  # `7 days`
    RANGE = auto()  # `2 to 5 Nov`, `since noon`


class TimeReading(NamedTuple):
    """The first and the last microsecond."""

    since: int
    until: int
    kind: TimeKind = TimeKind.PERIOD

    @property
    def is_age(self) -> bool:
        return self.kind in (TimeKind.DAYS_AGO, TimeKind.TIME_AGO)

    @property
    def whole(self) -> tuple[int, int]:
        """Its ends, when it is a range all by itself."""
        return self.since, self.since + HOUR - 1 if self.kind is TimeKind.ON_THE_HOUR else self.until


class NoMomentError(BadInputError):
    """The words are not in the grammar. Any other BadInputError is about words that are, but make no one sense."""


def no_moment(text: str, stray: str = "") -> NoMomentError:
    cause = f": {stray!r} does not fit there" if stray and stray != text else ""
    return NoMomentError(
        f"{text!r} is not a moment{cause}. "
        "Write it like 2026-11-02 14:05, 20261102, 2 Nov 2026, yesterday, 3 weeks ago or 14:00 to 15:30."
    )


def ambiguous(text: str, *readings: str) -> BadInputError:
    return BadInputError(f"{text!r} is ambiguous. Write {' or '.join(f'“{each}”' for each in readings)}.")


def refuse_time_as_year(digits: str) -> None:
    """No page is from the year 1430."""
    if is_time_of_day(digits) and int(digits) < 1900:
        raise BadInputError(
            f"{digits!r} is ambiguous: four digits are a year. For the time, write “{digits[:2]}:{digits[2:]}”."
        )


def refuse_minutes_as_months(spelled: str) -> None:
    """Deleting what is older than `6m` takes nearly everything from someone who meant months."""
    if amount := MINUTES_OR_MONTHS.search(spelled):
        raise ambiguous(amount[0], f"{amount[1]} minutes", f"{amount[1]} months")


def is_time_of_day(digits: str) -> bool:
    return len(digits) == 4 and int(digits[:2]) < 24 and int(digits[2:]) < 60
