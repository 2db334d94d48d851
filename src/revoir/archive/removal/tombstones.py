"""What keeps the forgotten from coming back: keyed digests, times and random uids, and nothing readable."""

import hmac
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Literal, NamedTuple

from revoir.archive.db.database import Database
from revoir.archive.read.exchanges import REFERRERS, pages_named
from revoir.model.addresses.scopes import place_of, places_above
from revoir.model.addresses.urls import (
    former_lookup_key,
    host_of,
    is_origin_key,
    lookup_key,
    port_of,
    site_of,
    without_fragment,
)
from revoir.model.http.headers import Headers
from revoir.model.moments import SECOND, now
from revoir.model.retention.forgetting import ForgetTarget
from revoir.model.values import Via, Visit

_DIGEST_BYTES = 16
_CHOSEN = "IN (SELECT unhex(value) FROM json_each(?1))"
_EXIST = "SELECT EXISTS (SELECT 1 FROM forgotten_targets) OR EXISTS (SELECT 1 FROM forgotten_visits)"
_NEAR = (0, -1, 1)  # Seconds. Formats round times, and tools read their clocks a moment apart.
_HISTORY_LAG = 120 * SECOND  # A browser dates a visit when the page arrives, and notes its later addresses too.
_MARKS = {
    "pin": "SELECT 1 FROM pins WHERE page_id = pages.id",
    "tag": "SELECT 1 FROM tags WHERE page_id = pages.id AND tag = :name",
    "mute": "SELECT 1 FROM mutes WHERE page_id = pages.id AND place = :name",
}

MarkKind = Literal["pin", "tag", "mute"]
_Name = tuple[object, ...]


class Span(NamedTuple):
    """A time that was forgotten of a visit that stays."""

    since: int
    until: int

    def holds(self, time: int) -> bool:
        return self.since <= time <= self.until


class Tombstones:
    """It remembers what it has read, so one serves a transaction or a batch."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._spans: dict[bytes | None, list[Span]] = {}
        self._sites_in_part: dict[tuple[str, int | None], list[_Name]] = {}
        self._referrers: dict[str, tuple[bool, bool]] = {}  # Whether its site was forgotten, and its page.

    @cached_property
    def exist(self) -> bool:
        return bool(self._db.value(_EXIST))

    def disregard(self) -> None:
        """For an import that is to restore what was forgotten."""
        self.exist = False

    def adding_target(self, target: ForgetTarget, page_urls: list[str], last_seen: int) -> Iterator[None]:
        """`page_urls` go entirely. `last_seen` is the end of the last visit that goes."""
        keys = {*target.keys, *map(lookup_key, page_urls)}
        names: list[_Name] = [("page", key) for key in keys]
        names += [("route at", without_fragment(key)) for key in keys if "#" in key]
        if target.site:
            names = [("site", target.site, target.port)]
        elif scope := target.scope:
            site = ("site", scope.site, scope.port)
            names.append((*site, *place_of(scope.path)))
            self._add([("part of", *site)])
            if (place := place_of(scope.path)).route:
                names.append(("route at", *site, *place._replace(route="")))
        elif not target.keys:
            names = [("everything",)]
        times = (target.since, min(target.until, now()), last_seen + _HISTORY_LAG)
        for name in names:
            self._db.run("INSERT OR REPLACE INTO forgotten_targets VALUES (?, ?, ?, ?)", (self._digest(name), *times))
            yield
        yield from map(self._add, ([("referrer", without_fragment(key))] for key in keys))
        yield from map(self._add, ([("origin", site)] for site in set(map(site_of, page_urls))))

    def add_visit(self, uid: bytes, url: str, started: int) -> None:
        self._add([("uid", uid.hex()), _sighting("visit", url, started)])

    def add_purged(self, url: str, started: int) -> None:
        """It may come back, unless its page, site or time is forgotten later."""
        self._add([_sighting("purged", url, started)])

    def add_titles(self, page_urls: Iterable[str]) -> None:
        """Of pages that stay, and may have had another title in the forgotten time."""
        self._add(("title", lookup_key(url)) for url in page_urls)

    def add_exchange(self, url: str, seen: int) -> None:
        self._add([_sighting("exchange", url, seen)])

    def add_note(self, url: str, text: str, changed: int) -> None:
        """A version of a note that was removed or written over. The same words written at another time are another."""
        self._add([("note", url, text, changed)])

    def has_note(self, url: str, text: str, changed: int) -> bool:
        return self._has([("note", url, text, changed)])

    def add_marks(self, kind: MarkKind, removed: Iterable[tuple[str, str]]) -> None:
        """Each is a page's URL with a tag, a muted place, or nothing for a pin. Files do not date these."""
        self._add((kind, url, name) for url, name in removed)

    def has_mark(self, kind: MarkKind, url: str, name: str = "") -> bool:
        """Whether it was removed from this page, and has not been put back."""
        sql = f"SELECT 1 FROM pages WHERE url = :url AND EXISTS ({_MARKS[kind]})"
        return self._has([(kind, url, name)]) and not self._db.value(sql, {"url": url, "name": name})

    def remove_visit(self, visit: Visit) -> None:
        names = [("uid", visit.uid.hex()), *_sightings("visit", visit.url, visit.started)]
        names += _sightings("purged", visit.url, visit.started)
        self._db.run(f"DELETE FROM forgotten_digests WHERE digest {_CHOSEN}", (self._listed(names),))
        self._db.run("DELETE FROM forgotten_spans WHERE uid = ?", (visit.uid,))

    def has_uid(self, uid: bytes) -> bool:
        sql = "SELECT 1 FROM forgotten_visits WHERE uid = ?"
        return self.exist and (bool(self._db.value(sql, (uid,))) or self._has([("uid", uid.hex())]))

    def has_visit(self, visit: Visit) -> bool:
        """Whether this is a forgotten visit, as any file may tell of it."""
        if not self.exist or self._db.value("SELECT 1 FROM visits WHERE uid = ?", (visit.uid,)):
            return False
        if self.has_uid(visit.uid) or self._has(_sightings("visit", visit.url, visit.started)):
            return True
        # One that was purged before it was forgotten, or a browser's own note of it.
        sql = f"""SELECT max(?3 IN deleted_visits OR ?4 AND ?2 <= last_seen) FROM forgotten_targets
            WHERE digest {_CHOSEN} AND ?2 BETWEEN since AND until"""
        names = [("everything",), *_named("page", visit.url), *_sites_of(visit.url), *self._paths_of(visit.url)]
        is_known = self._db.value(sql, (self._listed(names), visit.started, visit.uid, not visit.via.brings_content))
        is_within_target = is_known is not None
        return is_within_target and bool(is_known or self._has(_sightings("purged", visit.url, visit.started)))

    def may_have_route(self, visit: Visit) -> bool:
        """For a purged visit whose route is not known: whether any route at its address was forgotten since."""
        names = [*_named("route at", visit.url), *(("route at", *path) for path in self._paths_of(visit.url))]
        sql = f"""SELECT 1 FROM forgotten_targets
            WHERE digest {_CHOSEN} AND ?2 BETWEEN since AND until AND ?3 IN deleted_visits"""
        return self.exist and bool(self._db.value(sql, (self._listed(names), visit.started, visit.uid)))

    def _paths_of(self, url: str) -> list[_Name]:
        """A URL is below many paths, so they are tried only on sites of which a part was forgotten."""
        if (origin := (host_of(url), port_of(url))) not in self._sites_in_part:
            self._sites_in_part[origin] = [site for site in _sites_of(url) if self._has([("part of", *site)])]
        return [(*site, *place) for site in self._sites_in_part[origin] for place in places_above(url)]

    def may_have_title(self, visit: Visit) -> bool:
        """A browser's history gives every visit to a page the title of the last."""
        is_shared = self.exist and visit.via is Via.HISTORY and self._has(_named("title", visit.url))
        return is_shared or bool(self.spans(visit.uid))

    def has_exchange(self, url: str, seen: int) -> bool:
        return self.exist and self._has(_sightings("exchange", url, seen))

    def spans(self, uid: bytes | None) -> list[Span]:
        if self.exist and uid not in self._spans:
            sql = "SELECT since, until FROM forgotten_spans WHERE uid = ? ORDER BY since"
            self._spans[uid] = [Span(*row) for row in self._db.run(sql, (uid,))]
        return self._spans.get(uid, [])

    def is_cut_before(self, uid: bytes | None, time: int) -> bool:
        """Whether an old copy of what this visit showed at that time may hold something forgotten."""
        return any(span.since <= time for span in self.spans(uid))

    def is_in_span(self, uid: bytes | None, time: int) -> bool:
        return any(span.holds(time) for span in self.spans(uid))

    def without_forgotten_referrers(self, headers: Headers) -> Headers:
        """A tab that is still open on a forgotten page goes on naming it, and so does an earlier export."""
        if not self.exist:
            return headers
        return tuple(pair for pair in headers if pair[0].lower() not in REFERRERS or not self._is_gone(pair[1]))

    def _is_gone(self, referrer: str) -> bool:
        """What has been visited again since may be named."""
        if referrer not in self._referrers:
            is_origin, sites = is_origin_key(lookup_key(referrer)), (self._listed(_sites_of(referrer)),)
            self._referrers[referrer] = (
                bool(self._db.value(f"SELECT 1 FROM forgotten_targets WHERE digest {_CHOSEN}", sites)),
                self._has([("origin", site_of(referrer))] if is_origin else _named("referrer", referrer)),
            )
        is_on_site, is_page = self._referrers[referrer]
        if is_on_site and not self._db.value("SELECT 1 FROM pages WHERE site = ? LIMIT 1", (site_of(referrer),)):
            return True
        return is_page and not pages_named(self._db, referrer)

    def _add(self, names: Iterable[_Name]) -> None:
        sql = "INSERT OR IGNORE INTO forgotten_digests SELECT unhex(value) FROM json_each(?)"
        self._db.run(sql, (self._listed(names),))

    def _has(self, names: Iterable[_Name]) -> bool:
        return bool(self._db.value(f"SELECT 1 FROM forgotten_digests WHERE digest {_CHOSEN}", (self._listed(names),)))

    def _listed(self, names: Iterable[_Name]) -> str:
        return json.dumps([self._digest(name).hex() for name in names])

    def _digest(self, name: _Name) -> bytes:
        return hmac.digest(self._key, json.dumps(["forgotten", *name]).encode(), "sha256")[:_DIGEST_BYTES]

    @cached_property
    def _key(self) -> bytes:
        return bytes(self._db.value("SELECT value FROM meta WHERE name = 'digest_key'"))


@contextmanager
def burying(db: Database, exchange_ids: list[int]) -> Iterator[None]:
    """Inside a transaction. Each of these exchanges that is gone at the end gets a tombstone."""
    sql = """SELECT exchanges.id, url, seen FROM exchanges JOIN urls ON urls.id = url_id
        WHERE exchanges.id IN (SELECT value FROM json_each(?))"""
    before = db.run(sql, chosen := (json.dumps(exchange_ids),))
    yield
    tombstones = Tombstones(db)
    for _, url, seen in set(before) - set(db.run(sql, chosen)):
        tombstones.add_exchange(url, seen)


def _sighting(kind: str, url: str, time: int) -> _Name:
    return kind, lookup_key(url), time // SECOND


def _sightings(kind: str, url: str, time: int) -> Iterator[_Name]:
    return ((*name, time // SECOND + seconds) for name in _named(kind, url) for seconds in _NEAR)


def _named(kind: str, url: str) -> list[_Name]:
    """For reading: a tombstone may be older than today's look-up keys."""
    return [(kind, key) for key in {lookup_key(url), former_lookup_key(url)}]


def _sites_of(url: str) -> list[_Name]:
    labels = host_of(url).split(".")
    return [("site", ".".join(labels[first:]), port) for first in range(len(labels)) for port in (None, port_of(url))]
