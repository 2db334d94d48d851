"""Finding imported exchanges by what their records said. Names are those of `model.captures`."""

import json
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from revoir.archive.archive import Archive
from revoir.archive.read.exchanges import COLUMNS, JOINS, LOOSE, exchange_from
from revoir.archive.removal.delete import remove_exchanges
from revoir.model.addresses.urls import lookup_key, site_of
from revoir.model.moments import END
from revoir.model.stored import StoredExchange
from revoir.model.values import RENDERING_URN, Kind, Via, name_of

_FROM = "FROM captures CROSS JOIN exchanges ON exchanges.id = exchange_id"
_SELECT = f"SELECT {COLUMNS.replace(' seen,', ' exchanges.seen,')} {_FROM} {JOINS}"


class Marks(NamedTuple):
    record: int
    page: int | None
    is_from_earlier_file: bool
    is_crawl: bool


class SourceOf(NamedTuple):
    uid: bytes
    url: str
    title: str


class CaptureQueries:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._db = archive.database

    def _all(self, condition: str, *bindings: int | str | None) -> list[StoredExchange]:
        return [exchange_from(row) for row in self._db.run(f"{_SELECT} WHERE {condition}", bindings)]

    def pending(self, limit: int) -> list[StoredExchange]:
        """The earliest documents whose visits are still to be worked out."""
        return self._all("pending ORDER BY captures.seen, exchange_id LIMIT ?", limit)

    def marks(self, exchange_id: int) -> Marks:
        sql = "SELECT record, page, pending = 2, is_crawl FROM captures WHERE exchange_id = ?"
        row = self._db.row(sql, (exchange_id,))
        return Marks(*row) if row else Marks(0, None, False, False)

    def nearest(self, url: int, when: int, within: int) -> StoredExchange | None:
        """The GET of a URL that is closest in time. A gap is given only if there is nothing else."""
        same = "captures.url = ? AND method = 'GET' AND captures.seen BETWEEN ? AND ?"
        for whole in (" AND error IS NULL", ""):
            found = self._all(f"{same}{whole} ORDER BY captures.seen LIMIT 1", url, when, when + within)
            found += self._all(f"{same}{whole} ORDER BY captures.seen DESC LIMIT 1", url, when - within, when - 1)
            if found:
                return min(found, key=lambda one: abs(one.seen - when))
        return None

    def having(
        self, field: Literal["page", "referrer", "redirects_to"], name: int, period: tuple[int, int], limit: int
    ) -> list[StoredExchange]:
        unclaimed = "AND (page IS NULL OR urls.url NOT LIKE 'http%')" if field == "referrer" else ""
        unclaimed += f" AND urls.url NOT LIKE '{RENDERING_URN}%'"
        condition = f"{field} = ? AND captures.seen BETWEEN ? AND ? {unclaimed} ORDER BY captures.seen LIMIT ?"
        return self._all(condition, name, *period, limit)

    def renderings(self, url: str, source: StoredExchange, limit: int) -> list[StoredExchange]:
        """The states of a page, or of a route in it, while this source was its document."""
        until = self.end_of(name_of(source.url), source.seen, END)
        condition = f"""captures.url = ?1 AND captures.seen >= ?2 AND (page = ?3 OR captures.seen <= ?4 AND NOT EXISTS (
            SELECT 1 FROM captures AS other CROSS JOIN exchanges AS document ON document.id = other.exchange_id
            WHERE other.page = captures.page AND other.seen <= captures.seen AND document.kind = '{Kind.DOCUMENT}'))
            ORDER BY captures.seen LIMIT ?5"""
        return self._all(condition, name_of(RENDERING_URN + url), source.seen, self.marks(source.id).page, until, limit)

    def unclaimed_renderings(self) -> Iterator[list[StoredExchange]]:
        """The records of states that are still stored as exchanges, a visit at a time, the earliest first."""
        sql = f"""SELECT json_group_array(exchange_id) FROM urls CROSS JOIN exchanges ON url_id = urls.id
            CROSS JOIN captures ON exchange_id = exchanges.id WHERE key GLOB ? AND {LOOSE}
            GROUP BY url_id, page ORDER BY min(captures.seen)"""
        for (ids,) in self._db.run(sql, (f"{lookup_key(RENDERING_URN)}*",)):
            yield self._all("exchange_id IN (SELECT value FROM json_each(?)) ORDER BY captures.seen", ids)

    def has_state(self, url: str, taken: int) -> bool:
        sql = """SELECT 1 FROM pages CROSS JOIN visits ON page_id = pages.id
            CROSS JOIN renderings ON visit_id = visits.id WHERE url = ? AND taken = ?"""
        return bool(self._db.value(sql, (url, taken)))

    def open_document(self, url: str, time: int) -> bytes | None:
        """The uid of the latest imported visit to a URL's site, up to a time."""
        sql = """SELECT uid FROM pages CROSS JOIN visits ON page_id = pages.id
            WHERE site = ? AND via = 'import' AND started <= ? ORDER BY started DESC LIMIT 1"""
        uid: bytes | None = self._db.value(sql, (site_of(url), time))
        return uid

    def end_of(self, url: int, since: int, until: int) -> int:
        """The last moment before a URL was captured again."""
        sql = "SELECT coalesce(min(seen) - 1, ?3) FROM captures WHERE url = ?1 AND seen > ?2 AND seen <= ?3"
        return int(self._db.value(sql, (url, since, until)))

    def before_next_document(self, since: int, until: int) -> int:
        sql = f"""SELECT captures.seen - 1 {_FROM} WHERE captures.seen > ? AND captures.seen <= ? AND kind = 'document'
            ORDER BY captures.seen LIMIT 1"""
        return int(self._db.value(sql, (since, until)) or until)

    def visits_of(self, source_id: int) -> list[SourceOf]:
        sql = """SELECT uid, url, visits.title FROM visits JOIN pages ON pages.id = page_id WHERE source_id = ?"""
        return [SourceOf(*row) for row in self._db.run(sql, (source_id,))]

    def was_exported(self, source_id: int) -> bool:
        """Whether this is a copy of a source that a visit here has: a recorded one, or the one its page id names."""
        sql = """SELECT uid, via, own.id FROM exchanges AS given
            CROSS JOIN exchanges AS own INDEXED BY exchanges_by_time USING (url_id, seen)
            CROSS JOIN visits ON source_id = own.id WHERE given.id = ? AND own.body_id IS given.body_id"""
        page = self.marks(source_id).page
        return any(
            via != Via.IMPORT or (own_id != source_id and name_of("page", uid.hex()) == page)
            for uid, via, own_id in self._db.run(sql, (source_id,))
        )

    def has_rendering(self, uid: bytes) -> bool:
        sql = "SELECT 1 FROM renderings WHERE visit_id = (SELECT id FROM visits WHERE uid = ?)"
        return bool(self._db.value(sql, (uid,)))

    def leader(self, url: str, until: int, within: int) -> bytes | None:
        """The uid of the latest imported visit to a page."""
        sql = """SELECT uid FROM visits WHERE page_id = (SELECT id FROM pages WHERE url = ?) AND via = 'import'
            AND started BETWEEN ? AND ? ORDER BY started DESC LIMIT 1"""
        uid: bytes | None = self._db.value(sql, (url, until - within, until))
        return uid

    def awaiting(self, period: tuple[int, int]) -> int:
        """How many revisits lack their original."""
        return int(
            self._db.value("SELECT count(*) FROM captures WHERE state = 'awaiting' AND seen BETWEEN ? AND ?", period)
        )

    def remove_if_loose(self, exchange_ids: Sequence[int]) -> None:
        sql = f"SELECT id {_FROM} WHERE exchange_id IN (SELECT value FROM json_each(?)) AND {LOOSE}"
        with self._db.transaction():
            remove_exchanges(self._archive, [one for (one,) in self._db.run(sql, (json.dumps(exchange_ids),))])
