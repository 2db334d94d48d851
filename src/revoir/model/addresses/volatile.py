"""Query values that change at every load and do not pick the answer: cache busters, clocks and nonces.

The rules lean towards "not volatile". A missed one shows as a missing component; a wrong one shows a false past.
"""

import re

from revoir.model.addresses.urls import lookup_key, query_pairs
from revoir.model.redaction.stand_ins import is_redacted
from revoir.model.values import Kind

_ALWAYS = re.compile(
    r"_+(t|ts|dc|r|cb)?|cache_?-?bust(er)?|no_?cache|bust|rand(om)?|rnd|rtt|nonce|(req(uest)?|trace)[_-]?id"
)
_IF_GENERATED = re.compile(r"|t|ts|time|timestamp|now|v|r|rid|cb|cache")
_NAMES_DATA = re.compile(r"(.*[_-])?(id|uuid|guid|key|name|file|hash)")
_RANDOM_FRACTION = re.compile(r"0\.\d{8,}")
_CLOCK = re.compile(r"[12]\d{9}(\d{3})?(\.\d+)?")
_RANDOM_ID = re.compile(r"(?=.*\d)[0-9a-z]{8,40}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_STATIC = (Kind.SCRIPT, Kind.STYLE, Kind.FONT)


def _is_volatile(name: str, value: str, kind: Kind) -> bool:
    name = name.lower()
    if _ALWAYS.fullmatch(name) or _RANDOM_FRACTION.fullmatch(value) or is_redacted(value):
        return True
    if kind in _STATIC and not _NAMES_DATA.fullmatch(name):
        return bool(_CLOCK.fullmatch(value) or _RANDOM_ID.fullmatch(value))
    if name in ("r", "rid", "cb") and not value.isdigit() and _RANDOM_ID.fullmatch(value):
        return True
    return bool(_IF_GENERATED.fullmatch(name) and _CLOCK.fullmatch(value))


def stable_key(url: str, kind: Kind) -> str:
    """The look-up key with volatile values blanked."""
    key = lookup_key(url)
    if "?" not in key:
        return key
    pairs = sorted(query_pairs(url), key=lambda pair: pair[0])
    query = "&".join(f"{name}={'' if _is_volatile(name, value, kind) else value}" for name, value in pairs)
    return f"{key.partition('?')[0]}?{query}"
