"""Which visits of an ever-changing page to keep: all recent ones, and fewer as they age."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from revoir.model.durations import parse_milliseconds
from revoir.model.errors import BadInputError
from revoir.model.moments import DAY, END, HOUR
from revoir.model.urls import host_of, lookup_key, site_of, typed_url, within_site

DEFAULT_POLICY = "all of today, hourly for 7 days, daily"
_STEPS = {"all": 0, "hourly": HOUR, "daily": DAY, "weekly": 7 * DAY}
_TIER = re.compile(r"(?:then )?(?:(all|hourly|daily|weekly)|every (.+?))(?: (?:of |for )?(today)| for (.+))?")


class Tier(NamedTuple):
    """Keeps one visit in each `step`, or all if that is 0, up to an age of `span`. None stands for today."""

    step: int
    span: int | None


class Seen(NamedTuple):
    """A visit. Of two, the greater is the one to keep."""

    has_loaded: bool
    started: int
    id: int


@dataclass(frozen=True, slots=True)
class Thinning:
    """For one page if `target` is a URL; else for a site and its subdomains."""

    target: str
    policy: str
    tiers: tuple[Tier, ...]

    def __str__(self) -> str:
        return f"{self.target} {self.policy}"

    @property
    def is_for_page(self) -> bool:
        return "/" in self.target

    def covers(self, url: str) -> bool:
        if self.is_for_page:
            return lookup_key(url) == lookup_key(self.target)
        return within_site(host_of(url), self.target)


def parse_thinning(line: str) -> Thinning:
    """A site or URL, then its policy if that is not the default."""
    target, _, policy = " ".join(line.split()).partition(" ")
    url = typed_url(target.removesuffix(":").removeprefix("*."))
    policy = policy.lower() or DEFAULT_POLICY
    return Thinning(url if re.search("[/?]", target) else site_of(url), policy, parse_policy(policy))


def parse_policy(text: str) -> tuple[Tier, ...]:
    tiers = tuple(_tier(part.strip()) for part in text.split(","))
    spans = [DAY - 1 if tier.span is None else tier.span for tier in tiers]
    steps = [tier.step for tier in tiers]
    if spans[-1] != END or spans != sorted(set(spans)) or steps != sorted(steps):
        raise BadInputError(
            "each part of a policy must reach further back and keep no more than the one before, and only the last "
            f"has no end, as in '{DEFAULT_POLICY}'."
        )
    return tiers


def _tier(text: str) -> Tier:
    if not (found := _TIER.fullmatch(text)):
        raise BadInputError(f"{text!r} is not part of a policy. Write one like '{DEFAULT_POLICY}'.")
    named, every, today, span = found.groups()
    step = _STEPS[named] if named else _length(every)
    return Tier(step, None if today else _length(span) if span else END)


def _length(text: str) -> int:
    if not text[-1].isalpha():  # Taking `for 7` as seconds would delete a week.
        raise BadInputError(f"{text!r} needs a unit: min, hours or days.")
    return min(parse_milliseconds(text) * 1000, END - 1)


def thinning_for(url: str, thinnings: Iterable[Thinning]) -> Thinning | None:
    """The most specific one."""
    covering = (each for each in thinnings if each.covers(url))
    return max(covering, key=lambda each: (each.is_for_page, len(each.target)), default=None)


def thinned(visits: Sequence[Seen], tiers: Sequence[Tier], current: int, midnight: int) -> list[Seen]:
    """The visits to delete. The latest always stays. Steps are fixed in UTC, so that thinning again erodes nothing."""
    best: dict[tuple[Tier, int], Seen] = {}
    contenders = []
    for visit in visits:
        tier = next(t for t in tiers if visit.started >= (midnight if t.span is None else current - t.span))
        if tier.step:
            slot = (tier, visit.started // tier.step)
            best[slot] = max(best.get(slot, visit), visit)
            contenders.append(visit)
    kept = {*best.values(), max(visits, key=lambda visit: (visit.started, visit.id), default=None)}
    return [visit for visit in contenders if visit not in kept]
