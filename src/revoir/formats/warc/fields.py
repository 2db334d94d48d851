"""The values of a record's fields, in every spelling that tools use."""

import base64
import re
from datetime import UTC, datetime

from revoir.model.addresses.urls import normalised, without_fragment
from revoir.model.moments import from_datetime

_DATE = re.compile(
    r"(\d{4})(?:-?(\d\d)(?:-?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d)[.,]?(\d*))?)?)?)?)?(Z|[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE | re.ASCII,
)
_DIGEST_BYTES = {"md5": 16, "sha1": 20, "sha256": 32, "sha512": 64}


def parse_date(text: str) -> int | None:
    """From a year alone to nanoseconds. A period stands for its start; no zone means UTC."""
    if not (found := _DATE.fullmatch(text.strip())):
        return None
    year, month, day, hour, minute, second, fraction, zone = found.groups("")
    clock = f"{hour or '00'}:{minute or '00'}:{min(second, '59') or '00'}.{fraction[:6] or '0'}"
    try:
        when = datetime.fromisoformat(f"{year}-{month or '01'}-{day or '01'}T{clock}{zone.upper() or 'Z'}")
        return from_datetime(when.astimezone(UTC)) if 1 < when.year < 9999 else None
    except (ValueError, OverflowError):
        return None


def parse_url(text: str) -> str | None:
    """As a browser would request it, or None if it is no web URL."""
    url = normalised(text)
    return url and without_fragment(url)


def parse_digest(text: str) -> tuple[str, str] | None:
    """The algorithm, and the value in hexadecimal if it was in base 16 or 32."""
    label, _, value = text.partition(":")
    if not value:
        return None
    algorithm = label.lower().replace("-", "")
    if algorithm not in _DIGEST_BYTES:
        return "other", text
    digits = value.rstrip("=")
    if len(digits) == (_DIGEST_BYTES[algorithm] * 8 + 4) // 5 and re.fullmatch("[a-zA-Z2-7]+", digits):
        return algorithm, base64.b32decode(digits + "=" * (-len(digits) % 8), casefold=True).hex()
    return algorithm, value.lower()
