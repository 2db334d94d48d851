"""What watching finds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

WHOLE_RULE = ""  # As the page of a fault.


class Change(StrEnum):
    VIOLATED = "violated"
    BROKEN = "broken"
    REPAIRED = "repaired"
    FIXED = "fixed"  # By the rule itself.
    TEST = "test"  # Only sent, on request; never part of a history.


@dataclass(frozen=True, slots=True)
class Since:
    """When the pages were first seen to disagree.

    The archive's versions give the visits to `page` `before` and `after` its change. Without versions, `held` is the
    time of the last check that did not find the fault. With neither `before` nor `held`, it may be older.
    """

    time: int
    page: str
    before: int | None = None
    after: int | None = None
    held: int | None = None


@dataclass(frozen=True, slots=True)
class Fault:
    """An item of `page` that is missing from the referenced page; if `is_broken`, why the rule cannot be checked."""

    page: str
    text: str
    is_broken: bool = False
    other: str = field(default="", compare=False)  # The referenced side's text, for an item that differs.
    marked: tuple[str, ...] = field(default=(), compare=False)  # Then both texts, with the difference in [[ ]].
    since: Since | None = field(default=None, compare=False)
    sides: int | None = field(default=None, compare=False)  # A checksum of the pages and wrappers that found it.


@dataclass(frozen=True, slots=True)
class Event:
    rule: str
    change: Change
    time: int
    faults: tuple[Fault, ...]
    referenced: str = ""
    remaining: int = 0
    since: Since | None = None
    left: tuple[Fault, ...] = ()  # The faults that remain, but for those that a violation or a breakage announces.
    note: str = ""


def oldest_since(faults: Iterable[Fault]) -> Since | None:
    dates = (fault.since for fault in faults if fault.since and not fault.is_broken)
    return min(dates, key=lambda since: since.time, default=None)
