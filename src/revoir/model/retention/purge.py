"""The quota, and the order in which a purge deletes: large, old and rarely visited first."""

import heapq
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.moments import DAY
from revoir.model.packed import PackedList
from revoir.model.text import human_size
from revoir.model.units import NUMBER, parse_decimal, parse_size, plainly_spelled

_SORTED_AT_ONCE = 4096
_PERCENTAGE = re.compile(rf"({NUMBER}) ?(?:%|per ?cent)(?: of (?:the )?disk)?")
_WEIGHT = re.compile(r"(size|age|visits)\s*[=:]?\s*(\d{1,3}(?:\.\d{1,9})?)(?:[\s,]+|$)")


class Purge(StrEnum):
    MANUAL = "manual"
    AUTOMATIC = "automatic"


def quota_bytes(quota: str, disk_size: int) -> int | None:
    """`none`, a size, or a percentage of the disk."""
    cleaned = plainly_spelled(quota)
    if cleaned in ("", "none", "off"):
        return None
    if (share := _PERCENTAGE.fullmatch(cleaned)) and 0 < parse_decimal(share[1]) <= 100:
        return max(int(disk_size * parse_decimal(share[1]) / 100), limits.SMALLEST_QUOTA_BYTES)
    if not re.match(r"[\d.]", cleaned) or "%" in cleaned:
        raise BadInputError(f"expected none, a size such as 20 GB, or a percentage up to 100%, not {quota!r}.")
    size = parse_size(cleaned)
    if size < limits.SMALLEST_QUOTA_BYTES:  # A forgotten unit must not purge everything.
        smallest = human_size(limits.SMALLEST_QUOTA_BYTES)
        raise BadInputError(f"{quota!r} is below the smallest quota, {smallest}. Write it like 20 GB, 10% or none.")
    return size


@dataclass(frozen=True, slots=True)
class Weights:
    size: float = 1
    age: float = 1
    visits: float = 1


def parse_weights(text: str) -> Weights:
    """`size 2, age 1, visits 0.5`. One that is left out is 1."""
    cleaned = text.lower().strip()
    if _WEIGHT.sub("", cleaned):
        raise BadInputError(f"expected weights from 0 to 999 such as 'size 2, age 1, visits 0.5', not {text!r}.")
    weights = Weights(**{name: float(weight) for name, weight in _WEIGHT.findall(cleaned)})
    if weights == Weights(0, 0, 0):
        raise BadInputError("at least one weight must be above 0.")
    return weights


def describe_choice(condition: str | None, target: int | None) -> str:
    """Which pages a purge was asked for: those that meet the condition, up to an amount to free."""
    pages = f"the pages where {condition}" if condition else "all pages"
    if target is None:
        return pages
    return f"enough to free {human_size(target)}, from the top of the ranking of {pages}"


class Candidate(NamedTuple):
    """A page, or one URL's exchanges that belong to no visit: then `id` is the first, and each counts as a visit."""

    is_page: bool
    id: int
    url: str
    title: str
    physical_size: int
    last_visit: int
    visits: int

    @property
    def key(self) -> str:
        return f"{'p' if self.is_page else 'e'}{self.id}"


def page_ids_in(keys: Iterable[str]) -> list[int] | None:
    """If all these candidates' keys are those of pages, which spares ranking all the others."""
    pages = [re.fullmatch("p([0-9]{1,18})", key) for key in keys]
    return [int(page[1]) for page in pages if page] if all(pages) else None


def score(candidate: Candidate, weights: Weights, current: int) -> float:
    """In doublings: with equal weights, twice the size counts as much as twice the age or half the visits."""
    days = max(current - candidate.last_visit, 0) / DAY
    return (
        weights.size * math.log2(1 + candidate.physical_size)
        + weights.age * math.log2(1 + days)
        - weights.visits * math.log2(max(candidate.visits, 1))
    )


class Ranking:
    """Candidates in the order to delete them. They wait in sorted runs, which are merged only as far as is read."""

    def __init__(self, candidates: Iterable[Candidate], weights: Weights, current: int) -> None:
        # Plain tuples, which are quicker to pack.
        entries = ((-score(each, weights, current), each.last_visit, *each) for each in candidates)
        self._runs = [PackedList(run) for run in iter(lambda: sorted(islice(entries, _SORTED_AT_ONCE)), [])]

    def __iter__(self) -> Iterator[Candidate]:
        return (Candidate._make(entry[2:]) for entry in heapq.merge(*self._runs))

    def __len__(self) -> int:
        return sum(map(len, self._runs))
