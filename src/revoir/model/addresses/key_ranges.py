"""Sets of URLs as ranges of look-up keys, so that an index finds them."""

from enum import StrEnum

from revoir.model.addresses.urls import lookup_key

KeyRange = tuple[str, str]  # Both ends are included.

_HIGHEST = "\U0010ffff"
EVERY_KEY: KeyRange = ("", _HIGHEST)


class UrlExtent(StrEnum):
    EXACT = "exact"
    PREFIX = "prefix"
    HOST = "host"
    DOMAIN = "domain"


def key_ranges(url: str, extent: UrlExtent) -> list[KeyRange]:
    """In ascending order. A host with no port stands for all its ports."""
    key = lookup_key(url)
    if extent is UrlExtent.EXACT:
        return [(key, key)]
    host = key.partition(")")[0]
    if extent is UrlExtent.PREFIX:
        starts = [f"{key}?" if url.endswith("?") and "?" not in key else key]
    else:
        starts = [host + sign for sign in ("):" if extent is UrlExtent.HOST else "),:")]
    return [(start, start + _HIGHEST) for start in starts]
