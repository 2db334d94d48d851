"""What watching finds, and which findings are news."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

WHOLE_RULE = ""  # As the page of a fault.


class Change(StrEnum):
    VIOLATED = "violated"
    BROKEN = "broken"
    REPAIRED = "repaired"
    FIXED = "fixed"  # By the rule itself.
    TEST = "test"  # Only sent, on request; never part of a history.


@dataclass(frozen=True, slots=True)
class Fault:
    """An item of `page` that is missing from the referenced page; if `is_broken`, why the rule cannot be checked."""

    page: str
    text: str
    is_broken: bool = False


@dataclass(frozen=True, slots=True)
class Since:
    """When the pages began to disagree, and the visits to `page` before and after its change.

    Without `before`, they disagree as far back as the archive can tell.
    """

    time: int
    page: str
    before: int | None
    after: int


@dataclass(frozen=True, slots=True)
class Event:
    rule: str
    change: Change
    time: int
    faults: tuple[Fault, ...]
    referenced: str = ""
    remaining: int = 0
    since: Since | None = None


def standing(earlier: Sequence[Fault], found: Sequence[Fault]) -> list[Fault]:
    """A broken rule cannot tell that an item is back, so what was missing stays so."""
    broken = {fault.page for fault in found if fault.is_broken}
    unknown = [fault for fault in earlier if not fault.is_broken and broken & {fault.page, WHOLE_RULE}]
    return list(dict.fromkeys([*found, *unknown]))


def news(earlier: Sequence[Fault], current: Sequence[Fault]) -> dict[Change, tuple[Fault, ...]]:
    """A page that stays broken is no news, though the wording of its error changes."""
    known, still = set(map(_identity, earlier)), set(map(_identity, current))
    new = [fault for fault in current if _identity(fault) not in known]
    changes = {
        Change.REPAIRED: tuple(fault for fault in earlier if _identity(fault) not in still),
        Change.BROKEN: tuple(fault for fault in new if fault.is_broken),
        Change.VIOLATED: tuple(fault for fault in new if not fault.is_broken),
    }
    return {change: faults for change, faults in changes.items() if faults}


def _identity(fault: Fault) -> tuple[str, str | None]:
    return fault.page, None if fault.is_broken else fault.text
