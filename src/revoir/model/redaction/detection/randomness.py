"""Telling a value that a machine drew at random, or a person made up as a password, from an ordinary one."""

import re

LONG = 16

_PART = re.compile(r"[A-Za-z0-9]+")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# A word in any usual case with perhaps a number, a number, or something as short as `v2`.
_READABLE = re.compile(
    r"(?:[A-Z]{1,16}|[A-Z]?[a-z]{1,20}|(?:[a-z]{2,16}|[A-Z][a-z]{2,16})(?:[A-Z][a-z]{2,16}|Id|Of|To|By|In|Is|URL|ID){1,6})\d{0,5}"
    r"|[A-Z]{3,12}\d{2,4}[A-Z]{3,12}\d{0,3}|\d{1,14}|\d{1,4}[A-Za-z]{1,2}|\d{4,8}T\d{2,6}Z?"
)
_UNSPEAKABLE = re.compile(r"[b-df-hj-np-tv-xz]{6}|[jqvx][b-df-hj-np-tv-xz]{3}|q[^u\d]|^[b-df-hj-np-tv-xz]{4}")
# An address, a file, a template's blank, a time, a hash that says it is one, or an account on a public ledger.
_SOMETHING_ELSE = re.compile(
    r"://|^(?:data|urn|arn|mailto):|[$#{]\{|^sha\d+[-:]|^0x[0-9a-fA-F]{40}$|@[a-z0-9-]+\.[a-z]"
    r"|^\d{4}-\d\d-\d\dT[\d:.+-]+Z?$"
    r"|\.{3}$|\.(?:html?|php|json|xml|m?js|css|pdf|txt|csv|zip|png|jpe?g|gif|webp|avif|svg|mp[34]|webm|woff2?)$"
)
_COMMON_PASSWORD = re.compile(
    r"(?:p[a@]ss?w[o0]rd|admin(?:istrator)?|qwerty(?:uiop)?|welcome|letmein|changeme|iloveyou|secret|test|abc|root)"
    r"[\d\W_]{0,5}|0?123456\d*",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[^\W\d_]+(?:[ '._-][^\W\d_]+)*")
_WORD_AND_NUMBER = re.compile(r"[A-Za-z][a-z]*[ -]?\d*|[\d .:/-]+")
_DATE_OR_PATH = re.compile(r"/|\d{4}-\d\d-\d\d")
_FEWEST_DISTINCT = 5
_PASSPHRASE = 18


def is_opaque(value: str, shortest: int) -> bool:
    """Whether it could be a token at all, even one that a person chose."""
    is_one_word = value.isascii() and value.isprintable() and " " not in value
    return len(value) >= shortest and is_one_word and not _SOMETHING_ELSE.search(value)


def is_random(value: str, shortest: int = LONG) -> bool:
    """`PROJECT-ALPHA-10234` is long, but it is made of words and numbers."""
    if not is_opaque(value, shortest) or len(set(value)) < _FEWEST_DISTINCT:
        return False
    parts = _PART.findall(value)
    unreadable = sum(len(part) for part in parts if not _is_readable(part))
    return unreadable >= LONG or 2 * unreadable >= sum(map(len, parts)) or bool(_UUID.search(value))


def is_uuid(value: str) -> bool:
    return bool(_UUID.fullmatch(value))


def _is_readable(part: str) -> bool:
    return bool(_READABLE.fullmatch(part)) and not _UNSPEAKABLE.search(part.lower())


def is_unusual_token(value: str) -> bool:
    """For a value that was seen as a secret. A cookie may hold a name, a date or a path, which pages hold too."""
    if is_random(value, 12):
        return True
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return is_mixed and is_opaque(value, LONG) and not _DATE_OR_PATH.match(value)


def is_unusual_password(password: str) -> bool:
    """Whether a page would not hold it by chance. Holes where `admin` stood would give that password away."""
    if len(password) < 8 or len(set(password)) < _FEWEST_DISTINCT or _COMMON_PASSWORD.fullmatch(password):
        return False
    if len(password) >= _PASSPHRASE or is_random(password, 8):
        return True
    if _WORDS.fullmatch(password):
        return len(password) >= 12 and not password[1:].replace(" ", "").islower()
    return len(password) >= (12 if password[0].isdigit() else 10) or not _WORD_AND_NUMBER.fullmatch(password)
