"""Which visits of an ever-changing page to keep: all recent ones, and fewer as they age."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from revoir.model.addresses.scopes import Scope
from revoir.model.addresses.urls import lookup_key, site_of, typed_url
from revoir.model.errors import BadInputError
from revoir.model.moments import DAY, END, HOUR
from revoir.model.moments.readings import MINUTES_OR_MONTHS, refuse_minutes_as_months
from revoir.model.units import describe_duration, parse_milliseconds, plainly_spelled

DEFAULT_POLICY = "all of today, hourly for 7 days, daily"
_STEPS = {"all": 0, "everything": 0, "hourly": HOUR, "daily": DAY, "weekly": 7 * DAY, "monthly": 30 * DAY}
_TIER = re.compile(
    rf"(?:keep )?(?:({'|'.join(_STEPS)})|(?:1 )?(?:every|per) (.+?))"
    r"(?: (?:of |for |from )?(today)| for ?ever| after that| for (?:the (?:last |past )?)?(.+))?"
)
_BETWEEN_TIERS = re.compile(r"(?:(?:;|,(?!\d)) ?| (?=(?:and )?then ))(?:(?:and )?then )?")


class Tier(NamedTuple):
    """Keeps one visit in each `step`, or all if that is 0, up to an age of `span`. None stands for today."""

    step: int
    span: int | None

    @property
    def description(self) -> str:
        kept = (
            f"one visit every {describe_duration(self.step // 1000).removeprefix('1 ')}" if self.step else "all visits"
        )
        if self.span is None:
            return f"{kept} of today"
        return f"{kept} for ever" if self.span == END else f"{kept} for {describe_duration(self.span // 1000)}"


class Seen(NamedTuple):
    """A visit. Of two, the greater is the one to keep."""

    has_loaded: bool
    started: int
    id: int


@dataclass(frozen=True, slots=True)
class Thinning:
    """For a site or a port of it, with its subdomains; or, with no `scope`, for the one page at `target`."""

    target: str
    policy: str
    tiers: tuple[Tier, ...]
    scope: Scope | None

    def __str__(self) -> str:
        return f"{self.target} {self.policy}"

    @property
    def description(self) -> str:
        pages = self.scope.description if self.scope else f"the page {self.target}"
        return f"{pages}, to keep {', then '.join(tier.description for tier in self.tiers)}"

    def covers(self, url: str) -> bool:
        return self.scope.covers(url) if self.scope else lookup_key(url) == lookup_key(self.target)


def parse_thinning(line: str) -> Thinning:
    """A site or URL, then its policy if that is not the default."""
    typed, _, policy = " ".join(line.split()).partition(" ")
    typed, policy = typed.removesuffix(":").removeprefix("*."), policy.lower() or DEFAULT_POLICY
    url, port = typed_url(typed), re.search(r":(\d+)$", typed)
    if re.search("[/?#]", typed):
        return Thinning(url, policy, parse_policy(policy), None)
    scope = Scope(site_of(url), int(port[1]) if port else None)
    return Thinning(str(scope).removesuffix("/"), policy, parse_policy(policy), scope)


def parse_policy(text: str) -> tuple[Tier, ...]:
    """`for 6m` is months if that makes a policy, so that one from the settings file deletes no more than was meant."""
    try:
        return _in_order(tuple(_tier(part, m_unit="months") for part in _parts(text)))
    except BadInputError:
        return _in_order(tuple(map(_tier, _parts(text))))


def refuse_ambiguous_span(thinning: Thinning) -> None:
    """For a policy that has just been typed, whose author can say what `for 6m` means."""
    for part, tier in zip(_parts(thinning.policy), thinning.tiers, strict=True):
        if tier != _tier(part):
            refuse_minutes_as_months(part.partition(" for ")[2])


def _parts(policy: str) -> list[str]:
    return [part.strip() for part in _BETWEEN_TIERS.split(plainly_spelled(policy).removeprefix("then "))]


def _in_order(tiers: tuple[Tier, ...]) -> tuple[Tier, ...]:
    spans = [DAY - 1 if tier.span is None else tier.span for tier in tiers]
    steps = [tier.step for tier in tiers]
    if spans[-1] != END or spans != sorted(set(spans)) or steps != sorted(steps):
        raise BadInputError(
            "each part of a policy must reach further back and keep no more than the one before, and only the last "
            f"has no end, as in '{DEFAULT_POLICY}'."
        )
    return tiers


def _tier(text: str, m_unit: str = "m") -> Tier:
    if not (found := _TIER.fullmatch(text)):
        raise BadInputError(f"{text!r} is not part of a policy. Write one like '{DEFAULT_POLICY}'.")
    named, every, today, span = found.groups()
    step = _STEPS[named] if named else _length(every)
    return Tier(step, None if today else _length(MINUTES_OR_MONTHS.sub(rf"\1 {m_unit}", span)) if span else END)


def _length(text: str) -> int:
    if not text[-1].isalpha():  # Taking `for 7` as seconds would delete a week.
        raise BadInputError(f"{text!r} needs a unit: min, hours or days.")
    is_unit_alone = text.isalpha() and not text.endswith("s")  # `every day`
    return min(parse_milliseconds(f"1 {text}" if is_unit_alone else text) * 1000, END - 1)


def thinning_for(url: str, thinnings: Iterable[Thinning]) -> Thinning | None:
    """The most specific one."""
    covering = (each for each in thinnings if each.covers(url))
    return max(covering, key=_specificity, default=None)


def _specificity(thinning: Thinning) -> tuple[float, bool]:
    scope = thinning.scope
    return (len(scope.site), scope.port is not None) if scope else (math.inf, True)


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
