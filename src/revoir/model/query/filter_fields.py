"""The words of the filter language: fields, their types, and the tests that each type takes."""

import re
from dataclasses import dataclass
from enum import Enum, StrEnum

from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, END, now
from revoir.model.moments.parsing import parse_period, read
from revoir.model.moments.readings import TimeKind, ambiguous, refuse_minutes_as_months
from revoir.model.units import NUMBER, parse_decimal, parse_milliseconds, parse_size, plainly_spelled


class Type(Enum):
    """Each with an example of its values."""

    TEXT = "text"
    NUMBER = "3"
    SIZE = "1.5 MB"
    DURATION = "5 min"
    MOMENT = "June 2002"
    FLAG = ""


class Operator(StrEnum):
    CONTAINS = "contains"
    STARTS = "starts with"
    ENDS = "ends with"
    IS = "is"
    LESS = "<"
    MORE = ">"
    AT_MOST = "<="
    AT_LEAST = ">="
    BETWEEN = "between"


@dataclass(frozen=True, slots=True)
class FilterField:
    name: str
    label: str
    type: Type
    spellings: str  # A regular expression, in which a space also stands for `_` and `-`.


FIELDS = {
    field.name: field
    for field in (
        FilterField("url", "URL", Type.TEXT, "url|address"),
        FilterField("title", "Title", Type.TEXT, "title"),
        FilterField("site", "Site", Type.TEXT, "site|host|domain"),
        FilterField("tag", "Tag", Type.TEXT, "tags?"),
        FilterField("note", "Note", Type.TEXT, "notes?"),
        FilterField("person", "Person", Type.TEXT, "person"),
        FilterField("machine", "Machine", Type.TEXT, "machine|computer"),
        FilterField("last_visit", "Last visit", Type.MOMENT, "last (?:visit|visited|seen)"),
        FilterField("first_visit", "First visit", Type.MOMENT, "first (?:visit|visited|seen)"),
        FilterField("visited", "Any visit", Type.MOMENT, "visited|any visit"),
        FilterField("visits", "Visits", Type.NUMBER, "visits"),
        FilterField("versions", "Versions", Type.NUMBER, "versions"),
        FilterField("dwell_seconds", "Dwell time", Type.DURATION, "dwell(?: seconds| time)?"),
        FilterField("logical_size", "Logical size", Type.SIZE, "logical size"),
        FilterField("physical_size", "Physical size", Type.SIZE, "(?:physical )?size"),
        FilterField("pinned", "Pinned", Type.FLAG, "pinned"),
        FilterField("changed", "Changed between visits", Type.FLAG, "changed(?: between (?:my )?visits)?"),
        FilterField("content", "Has content", Type.FLAG, "(?:has )?content"),
        FilterField("valid", "Valid", Type.FLAG, "valid"),
        FilterField("problem", "Problem", Type.TEXT, "problem"),
    )
}

_BY_TEXT = {
    Operator.CONTAINS: "contains",
    Operator.IS: "is",
    Operator.STARTS: "starts with",
    Operator.ENDS: "ends with",
}
_BY_AMOUNT = {
    Operator.MORE: "more than",
    Operator.LESS: "less than",
    Operator.AT_LEAST: "at least",
    Operator.AT_MOST: "at most",
    Operator.IS: "is",
    Operator.BETWEEN: "between",
}
_BY_TIME = {
    Operator.MORE: "after",
    Operator.LESS: "before",
    Operator.AT_LEAST: "since",
    Operator.AT_MOST: "until",
    Operator.IS: "in",
    Operator.BETWEEN: "between",
}
# The tests of each type, as they are printed.
TESTS: dict[Type, dict[Operator, str]] = {
    Type.TEXT: _BY_TEXT,
    Type.NUMBER: _BY_AMOUNT,
    Type.SIZE: _BY_AMOUNT,
    Type.DURATION: _BY_AMOUNT,
    Type.MOMENT: _BY_TIME,
    Type.FLAG: {Operator.IS: "is"},
}


def span_of(type_: Type, operator: Operator, values: tuple[str, ...]) -> tuple[int, int]:
    """The least and the greatest stored value that pass the test. `BEGINNING` and `END` stand for no limit."""
    if type_ is Type.MOMENT:
        return _times(operator, values)
    amounts = list(map({Type.SIZE: parse_size, Type.DURATION: parse_milliseconds}.get(type_, _parse_number), values))
    if amounts[0] > amounts[-1]:
        raise BadInputError("the range ends before it begins.")
    return {
        Operator.LESS: (BEGINNING, amounts[0] - 1),
        Operator.MORE: (amounts[0] + 1, END),
        Operator.AT_MOST: (BEGINNING, amounts[0]),
        Operator.AT_LEAST: (amounts[0], END),
    }.get(operator, (amounts[0], amounts[-1]))


def _times(operator: Operator, values: tuple[str, ...]) -> tuple[int, int]:
    text = " and ".join(values)
    refuse_minutes_as_months(plainly_spelled(text))
    if operator is not Operator.IS:
        return parse_period(f"{_BY_TIME[operator]} {text}")
    reading = read(text, now(), as_range=True)
    if reading.kind is TimeKind.LENGTH:
        raise ambiguous(text, f"since {text} ago", f"before {text} ago")
    if reading.is_age or reading.kind is TimeKind.NOW:
        raise BadInputError(f"that is one instant. Write “since {text}” or “before {text}”.")
    return reading.whole


def _parse_number(text: str) -> int:
    spelled = plainly_spelled(text)
    if not re.fullmatch(NUMBER, spelled) or (number := parse_decimal(spelled, is_whole=True)) % 1 or "." in spelled:
        raise BadInputError(f"{text!r} is not a whole number.")
    return int(number)
