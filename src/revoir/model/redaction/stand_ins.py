"""What is stored in place of a secret.

A stand-in holds a keyed digest, so that one secret has one stand-in in every URL and body, and a replayed application
that sends it back finds its stored answers. A password gets a constant, since a digest would let it be guessed.
"""

import hmac
import re

from revoir.model import limits

REDACTED = "redacted"
PASSWORD_STAND_IN = f"{REDACTED}-password"
NOT_TO_BE_SENT = "a secret in this address was not stored, so the site cannot be asked for it. Use the original address"

_STAND_IN = re.compile(rf"{REDACTED}-(?:[0-9a-f]{{16}}|password)")
_IN_URL = re.compile(rf"{_STAND_IN.pattern}|(?:=|%(?:25)*3[Dd]){REDACTED}(?=$|[&#;%])")
_CLAIMS = re.compile(rf"(?<={REDACTED}-[0-9a-f]{{16}})\.[\w-]++\.{REDACTED}")

# Where a body must keep its length, a stand-in is cut short or padded with hyphens.
_ANY_STAND_IN = re.compile(rf"{REDACTED}(?:-password|-[0-9a-f]{{1,16}})?-*")


def is_redacted(value: str) -> bool:
    return value == REDACTED or bool(_STAND_IN.fullmatch(value))


def has_stand_in(url: str) -> bool:
    """Such an address exists only in the archive, so it must never be sent to a site."""
    return REDACTED in url and bool(_IN_URL.search(url))


def with_claims(stand_in: str, claims: str) -> str:
    """For a JSON web token: it has the three parts that applications expect, and no signature."""
    return f"{stand_in}.{claims}.{REDACTED}"


def without_claims(text: str) -> str:
    return _CLAIMS.sub("", text) if REDACTED in text else text


class StandIns:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def of(self, secret: str) -> str:
        if is_redacted(secret):
            return secret
        return f"{REDACTED}-{hmac.digest(self._key, secret.encode(errors='replace'), 'sha256')[:8].hex()}"


def are_alike(one: str, other: str) -> bool:
    """Whether two texts differ only in what was redacted."""
    one, other = without_claims(one), without_claims(other)
    return one == other or _could_come_from(one, other) or _could_come_from(other, one)


def _could_come_from(redacted: str, original: str) -> bool:
    first, *rest = _ANY_STAND_IN.split(redacted)
    if not (rest and original.startswith(first) and original.endswith(rest[-1])):
        return False
    position, end = len(first), len(original) - len(rest[-1])
    for kept in rest[:-1]:
        start = original.find(kept, position + 1, min(end, position + limits.SECRET_BYTES + len(kept)))
        if start < 0:
            return False
        position = start + len(kept)
    return 0 < end - position <= limits.SECRET_BYTES
