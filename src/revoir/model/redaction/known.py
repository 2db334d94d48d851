"""Values that were just seen as secrets. They are held in memory only, and are looked for only on their own site."""

import re
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from typing import Any

from cachetools import LRUCache

from revoir.model import limits
from revoir.model.addresses.urls import host_of
from revoir.model.redaction.detection.escapes import any_spelling, linear
from revoir.model.redaction.detection.findings import SecretKind, SecretSpan
from revoir.model.redaction.detection.names import Meaning, meaning_of
from revoir.model.redaction.detection.randomness import is_unusual_password, is_unusual_token
from revoir.model.redaction.stand_ins import REDACTED

Secret = tuple[str, SecretKind]
Learnt = Callable[[str, str, SecretKind], None]
"""Is told the site, the value and the kind of each new secret."""

_SIEVED_BYTES = 8
_RUN = re.compile(r"[A-Za-z0-9]*")
_MATCHERS_KEPT = 64
_MOST_ESCAPES = 300  # No real secret has more punctuation, and the pattern for one would take seconds to build.


class KnownValues:
    """Those of one site. Each kind has its own room, so that a flood of one pushes out no other."""

    def __init__(self, learnt: Callable[[str, SecretKind], None] = lambda *_: None) -> None:
        self._learnt = learnt
        self.password_fields: set[str] = set()
        # What a replayed application will hold, and send back, in place of a value.
        self.handed_out: OrderedDict[str, str] = OrderedDict()
        # For each value, its longest run of letters and digits, which every spelling of it has.
        self._anchors: dict[SecretKind, OrderedDict[str, bytes | None]] = {}
        self._new_anchors: deque[bytes] = deque(maxlen=limits.KNOWN_SECRETS_OF_A_KIND)

    def add(self, value: str, kind: SecretKind) -> None:
        if not value or len(value) > limits.SECRET_BYTES or REDACTED in value:
            return
        values = self._anchors.setdefault(kind, OrderedDict())
        if value in values:
            values.move_to_end(value)
        elif is_unusual_password(value) if kind.is_guessable else is_unusual_token(value):
            values[value] = anchor = _anchor(value)
            self._new_anchors.append(anchor)
            self._learnt(value, kind)
        elif kind is SecretKind.PASSWORD:
            values[value] = None  # Too usual to look for, but known when a key names it.
        if len(values) > limits.KNOWN_SECRETS_OF_A_KIND:
            values.popitem(last=False)

    def take_new_anchors(self) -> list[bytes]:
        """Content that has none of these holds no value that was added since the last call."""
        anchors = list(self._new_anchors)
        self._new_anchors.clear()
        return anchors

    def hand_out(self, value: str, stand_in: str) -> None:
        self.handed_out[value] = stand_in
        self.handed_out.move_to_end(value)
        if len(self.handed_out) > limits.KNOWN_SECRETS_OF_A_KIND:
            self.handed_out.popitem(last=False)

    def add_password_fields(self, fields: Iterable[str]) -> None:
        """The names of password inputs, by which to know a password when the form is sent."""
        if len(self.password_fields) > limits.KNOWN_SECRETS_OF_A_KIND:
            self.password_fields.clear()
        self.password_fields.update(fields)

    def copy(self) -> "KnownValues":
        """To search another site's content, whose own secrets must not be added here."""
        copy = KnownValues()
        copy._anchors = {kind: values.copy() for kind, values in self._anchors.items()}
        return copy

    def is_password(self, value: str) -> bool:
        return value in self._anchors.get(SecretKind.PASSWORD, ())

    def values(self) -> Iterator[str]:
        return (value for values in self._anchors.values() for value, anchor in values.items() if anchor is not None)

    def spans(self, data: bytes, codec: str = "utf-8") -> Iterator[SecretSpan]:
        for kind, values in self._anchors.items():
            for value, anchor in values.items():
                if anchor is not None and anchor in data:
                    for start, end in _places(value, data, codec):
                        yield SecretSpan(start, end, kind, value)


def _anchor(value: str) -> bytes:
    return str(max(_RUN.findall(value), key=len)).encode()


class Sieve:
    """Tells in one pass which of thousands of secrets some bytes may hold."""

    def __init__(self, secrets: dict[str, SecretKind]) -> None:
        self._by_ending: defaultdict[bytes, list[Secret]] = defaultdict(list)
        for value, kind in secrets.items():
            self._by_ending[_anchor(value)[-_SIEVED_BYTES:]].append((value, kind))
        self._short = [ending for ending in self._by_ending if len(ending) < _SIEVED_BYTES]
        endings = sorted(ending.decode() for ending in self._by_ending if len(ending) == _SIEVED_BYTES)
        self._search = linear("|".join(endings)) if endings else None

    def held_in(self, data: bytes) -> set[Secret]:
        endings, position = {ending for ending in self._short if ending in data}, 0
        while self._search and (found := self._search.search(data, position)):
            endings.add(found[0])
            position = found.start() + 1
        return {secret for ending in endings for secret in self._by_ending[ending] if _anchor(secret[0]) in data}


def is_worth_knowing(span: SecretSpan) -> bool:
    """A page may hold thousands of signed links, each with a signature that opens nothing else."""
    return span.kind is not SecretKind.CSRF and meaning_of(span.name) not in (Meaning.SIGNATURE, Meaning.CSRF)


def _places(value: str, data: bytes, codec: str) -> Iterator[tuple[int, int]]:
    if 0 < len(value) - sum(map(len, _RUN.findall(value))) <= _MOST_ESCAPES:
        yield from (found.span() for found in _matcher(value, codec).finditer(data))
        return
    plain, end = value.encode(errors="replace"), 0
    while (start := data.find(plain, end)) >= 0:
        yield start, (end := start + len(plain))


@lru_cache(maxsize=_MATCHERS_KEPT)
def _matcher(value: str, codec: str) -> Any:
    return linear(any_spelling(value, codec))


class KnownSecrets:
    """Those of the sites last seen. A site is a registrable domain, as for cookies."""

    def __init__(self, learnt: Learnt = lambda *_: None) -> None:
        self._learnt = learnt
        self._sites: LRUCache[str, KnownValues] = LRUCache(limits.SITES_WITH_KNOWN_SECRETS)

    def of_site(self, url: str) -> KnownValues:
        site = cookie_site(url)
        if site not in self._sites:
            self._sites[site] = KnownValues(partial(self._learnt, site))
        return self._sites[site]


def cookie_site(url: str) -> str:
    return _site(host_of(url))


@lru_cache(maxsize=1024)
def _site(host: str) -> str:
    is_name = "." in host and host[-1].isalpha()
    return (is_name and _public_suffixes().privatesuffix(host)) or host


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList  # Slow to load, and only recording needs it.

    return PublicSuffixList()
