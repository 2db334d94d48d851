"""The request headers by which one page's exchanges name another page."""

from revoir.archive.db.database import Database
from revoir.model.addresses.urls import lookup_key, site_of
from revoir.model.http.headers import Headers

REFERRERS = frozenset({"referer", "origin", "ping-from", "ping-to"})


def without_referrers(headers: Headers) -> Headers:
    return tuple(pair for pair in headers if pair[0].lower() not in REFERRERS)


def pages_named(database: Database, referrer: str) -> set[int]:
    """Between sites, a browser gives only the origin, which may stand for any page of its site."""
    key = lookup_key(referrer)
    if key.endswith(")/"):
        rows = database.run("SELECT id FROM pages WHERE site = ?", (site_of(referrer),))
    else:  # A referrer has no fragment, and a route may.
        rows = database.run("SELECT id FROM pages WHERE key = ?1 OR (key > ?1 || '#' AND key < ?1 || '$')", (key,))
    return {page_id for (page_id,) in rows}
