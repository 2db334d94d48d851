"""Reading an address of the form `/web/[CLOCK/][WHEN/]URL`. A query string is always part of the URL."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from revoir.model.addresses.urls import page_url, typed_url, without_fragment
from revoir.model.moments import END, LATEST, Clock, Moment
from revoir.model.values import Request
from revoir.replay.mementos import Mementos
from revoir.web import addresses
from revoir.web.reader import Reader

TIMEMAP = "timemap/link"

_CLOCK = re.compile(r"(seen|published)/(.*)", re.S)
_HOST = r"(?:(?:[\w%-]+\.)+(?:[a-z]+|xn--[\w-]+|(?:%\w\w)+)\.?|localhost|\d+(?:\.\d+){3}|(?:\[|%5b)[^/]*)"
_URL_START = re.compile(rf"https?(?::|%3a)|{_HOST}(?::\d+)?(?:[/?]|$)", re.IGNORECASE)
_SLASHED_DATE = r"\d{1,4}/\d\d?/\d{1,4}(?:(?:%20|id_|\*)[^/]*)?"
_WHEN = re.compile(rf"(timemap/[a-z]+|{_SLASHED_DATE}|[^/]*)/(.*)", re.S)
_MOST_CUTS = 10
_BEFORE_ANCHOR = re.compile(r"(/|\.\w{2,5})$")
_MERGED_SLASHES = re.compile(r"https?:/(?!/)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Asked:
    """`when` is decoded, and None for the TimeGate. `target` is as it was sent, since decoding a URL changes it."""

    clock: Clock
    names_clock: bool
    when: str | None
    target: str

    @classmethod
    def parse(cls, raw_path: str, default: Clock) -> "Asked":
        rest = raw_path.split("/", 2)[2]
        chosen = _CLOCK.fullmatch(rest)
        clock, rest = (Clock(chosen[1]), chosen[2]) if chosen else (default, rest)
        parts = None if _URL_START.match(rest) else _WHEN.fullmatch(rest)
        when, target = (unquote(parts[1]), parts[2]) if parts else (None, rest)
        target = target.replace("/", "//", 1) if _MERGED_SLASHES.match(target) else target
        return cls(clock, bool(chosen) or clock is not Clock.SEEN, when, target)

    @property
    def all_time(self) -> Moment:
        return Moment(END, clock=self.clock)

    def address(self, when: str | None, url: str) -> str:
        """Another address by the same clock."""
        return addresses.under_web(self.clock if self.names_clock else None, when, url)

    def url(self, reader: Reader) -> str:
        """A route's `#` has to be sent as `%23`, which can also be part of a URL's path or query."""
        if self.target.lower().startswith(("http%3a", "https%3a")):
            return typed_url(unquote(self.target))
        pieces, literal, resolver = self.target.split("%23"), typed_url(self.target), reader.resolver
        if len(pieces) == 1 or resolver.first_visit(literal) or resolver.resolve(Request(literal), LATEST):
            return literal
        cuts = range(1, min(len(pieces), _MOST_CUTS))
        readings = (typed_url("%23".join(pieces[:cut]) + "#" + "%23".join(pieces[cut:])) for cut in cuts)
        return next((url for url in readings if _has_fragment(url) and resolver.first_visit(url)), literal)

    def mementos(self, reader: Reader) -> Mementos:
        return Mementos.of(reader.resolver, self.url(reader), self.clock)


def _has_fragment(reading: str) -> bool:
    """`/wiki/C%23_(language)` is no anchor in `/wiki/C`."""
    return "#" in page_url(reading) or bool(_BEFORE_ANCHOR.search(without_fragment(reading)))
