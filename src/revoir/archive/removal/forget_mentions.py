"""Removing what other exchanges say about forgotten pages: redirects that led there, and headers that name them."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from revoir.archive.archive import Archive
from revoir.archive.bodies.packed_headers import pack, unpack
from revoir.archive.db.database import Database
from revoir.archive.removal.delete import paced_batches, remove_exchanges
from revoir.archive.removal.tombstones import burying
from revoir.model.addresses.urls import absolute, lookup_key, without_fragment
from revoir.model.http.headers import Headers, header

IsForgotten = Callable[[str], bool]

_AT_ONCE = 500
_NAMING = {"referer", "origin", "ping-from", "ping-to", "location", "content-location"}
_EXCHANGES = "SELECT exchanges.id, url, headers FROM exchanges JOIN urls ON urls.id = url_id"
_IS_FOLLOWED = """SELECT 1 FROM components AS redirect CROSS JOIN urls CROSS JOIN components AS next
    WHERE redirect.exchange_id = ? AND urls.key = ? AND next.visit_id = redirect.visit_id AND next.url_id = urls.id"""


def remove_redirects(archive: Archive, is_forgotten: IsForgotten) -> Iterator[None]:
    """Whole chains, from their start, so that what an interruption leaves still leads to the forgotten page."""
    db = archive.database
    leading_to: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for exchange_id, url, packed in db.rows(f"{_EXCHANGES} WHERE status BETWEEN 300 AND 399"):
        location = header(unpack(packed)[1], "location")
        if location and (end := absolute(url, location)) and not _is_followed(db, exchange_id, end):
            leading_to[without_fragment(end)].append((exchange_id, url))
    ends, exchange_ids = list(filter(is_forgotten, leading_to)), []
    while ends:
        for exchange_id, url in leading_to.pop(ends.pop(), []):
            exchange_ids.append(exchange_id)
            ends.append(url)
    for batch in paced_batches(reversed(exchange_ids)):
        with db.transaction(), burying(db, batch):
            remove_exchanges(archive, batch)
        yield


def remove_headers(db: Database, is_forgotten: IsForgotten) -> Iterator[None]:
    after = 0
    while rows := db.run(f"{_EXCHANGES} WHERE exchanges.id > ? ORDER BY exchanges.id LIMIT ?", (after, _AT_ONCE)):
        after, changes = rows[-1][0], []
        for exchange_id, url, packed in rows:
            before = unpack(packed)
            request, response = (_cleaned(db, exchange_id, url, headers, is_forgotten) for headers in before)
            if (request, response) != before:
                changes.append((pack(request, response), exchange_id))
        if changes:
            with db.transaction():
                for change in changes:
                    db.run("UPDATE exchanges SET headers = ? WHERE id = ?", change)
                    db.run("UPDATE captures SET referrer = NULL, redirects_to = NULL WHERE exchange_id = ?", change[1:])
            yield


def _cleaned(db: Database, exchange_id: int, url: str, headers: Headers, is_forgotten: IsForgotten) -> Headers:
    def names_it(name: str, value: str) -> bool:
        if name not in _NAMING or not (named := absolute(url, value)) or not is_forgotten(named):
            return False
        return name != "location" or not _is_followed(db, exchange_id, named)

    return tuple((name, value) for name, value in headers if not names_it(name.lower(), value))


def _is_followed(db: Database, exchange_id: int, end: str) -> bool:
    """Whether a visit that stays reached one of its own components by this redirect."""
    return bool(db.value(f"{_IS_FOLLOWED} LIMIT 1", (exchange_id, lookup_key(without_fragment(end)))))
