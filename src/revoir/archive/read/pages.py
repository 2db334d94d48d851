"""Reading pages and their versions."""

import json
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from revoir.archive.db.conditions import Where
from revoir.archive.db.database import Database, Row
from revoir.archive.write.counting import ALL_VERSIONS, IS_VISIT
from revoir.model.addresses.urls import lookup_key
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.gaps import stored_gap
from revoir.model.query.filters import EVERYTHING, Filter
from revoir.model.stored import Page, Version, problem

SORT_COLUMNS = {
    "url": "url",
    "title": "title COLLATE NOCASE",
    "site": "site",
    "visits": "visits",
    "versions": ALL_VERSIONS,
    "first_visit": "first_visit",
    "last_visit": "last_visit",
    "dwell_seconds": "dwell_ms",
    "logical_size": "logical_size",
    "physical_size": "physical_size",
}
SITE_SORTS = ("site", "pages", "visits", "first_visit", "last_visit", "dwell_seconds", "logical_size")
TEXT_SORTS = ("url", "title", "site")  # These run from A to Z at first; the rest begin with the newest or largest.
_BATCH = 100
_SELECT = """SELECT id, url, title, visits, versions, first_visit, last_visit, dwell_ms / 1000.0, logical_size,
    physical_size, status, error, thumbnail_id FROM pages"""


def _page(row: Row) -> Page:
    fields: Row = (*row[:10], problem(row[10], stored_gap(row[11])), *row[12:])
    return Page(*fields)


class SiteRow(NamedTuple):
    site: str
    pages: int
    visits: int
    first_visit: int
    last_visit: int
    dwell_seconds: float
    logical_size: int


class Pages:
    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, page_id: int) -> Page | None:
        row = self._db.row(f"{_SELECT} WHERE id = ?", (page_id,))
        return _page(row) if row else None

    def required(self, page_id: int) -> Page:
        if page := self.get(page_id):
            return page
        raise NotStoredError("The archive has no such page.")

    def count(self, where: Filter = EVERYTHING) -> int:
        test = Where(where)
        return int(self._db.value(f"SELECT count(*) FROM pages WHERE {test.sql}", test.bindings))

    def ids(self, where: Filter = EVERYTHING) -> list[int]:
        test = Where(where)
        return [page_id for (page_id,) in self._db.run(f"SELECT id FROM pages WHERE {test.sql}", test.bindings)]

    def sites(self, where: Filter = EVERYTHING, sort: str = "pages", descending: bool = True) -> list[SiteRow]:
        """The matching pages, added up by site."""
        if sort not in SITE_SORTS:
            raise BadInputError(f"cannot sort sites by {sort!r}. The fields are {', '.join(SITE_SORTS)}.")
        test = Where(where)
        sql = f"""SELECT site, count(*), sum(visits), min(first_visit), max(last_visit), sum(dwell_ms) / 1000.0,
            sum(logical_size) FROM pages WHERE {test.sql} GROUP BY site
            ORDER BY {SITE_SORTS.index(sort) + 1} {"DESC" if descending else "ASC"}, site"""
        return [SiteRow(*row) for row in self._db.run(sql, test.bindings)]

    def spellings(self, url: str) -> list[Page]:
        """The pages with this URL's look-up key, itself included."""
        return [_page(row) for row in self._db.run(f"{_SELECT} WHERE key = ?", (lookup_key(url),))]

    def under(self, prefix: str) -> Iterator[list[Page]]:
        """The pages whose URL starts with any spelling of this one. Spellings of one page come together."""
        key = lookup_key(prefix)
        rows = self._db.run(f"{_SELECT} WHERE key BETWEEN ? AND ? ORDER BY key", (key, key + chr(sys.maxunicode)))
        return (list(pages) for _, pages in groupby(map(_page, rows), lambda page: lookup_key(page.url)))

    def versions(self, page_id: int) -> list[Version]:
        """In the order they were first seen."""
        sql = f"""SELECT versions.id, digest, min(started), max(started), count(*) FILTER (WHERE {IS_VISIT})
            FROM versions JOIN visits ON version_id = versions.id WHERE versions.page_id = ?
            GROUP BY versions.id ORDER BY 3"""
        return [Version(*row) for row in self._db.run(sql, (page_id,))]

    def list(
        self,
        sort: str = "last_visit",
        descending: bool = True,
        limit: int | None = None,
        offset: int = 0,
        where: Filter = EVERYTHING,
    ) -> Iterator[Page]:
        if sort not in SORT_COLUMNS:
            raise BadInputError(f"cannot sort by {sort!r}. The fields are {', '.join(SORT_COLUMNS)}.")
        direction = "DESC" if descending else "ASC"
        test = Where(where)
        order = f"{SORT_COLUMNS[sort]} {direction}, id {direction}"
        sql = f"SELECT id FROM pages WHERE {test.sql} ORDER BY {order} LIMIT ? OFFSET ?"
        rows = self._db.rows(sql, (*test.bindings, -1 if limit is None else limit, offset))
        return self._in_batches([page_id for (page_id,) in rows])

    def _in_batches(self, page_ids: Sequence[int]) -> Iterator[Page]:
        """No statement stays open between them, since that would hide later writes from every other read."""
        sql = f"{_SELECT} WHERE id IN (SELECT value FROM json_each(?))"
        for start in range(0, len(page_ids), _BATCH):
            batch = page_ids[start : start + _BATCH]
            found = {row[0]: row for row in self._db.run(sql, (json.dumps(batch),))}
            yield from (_page(found[page_id]) for page_id in batch if page_id in found)
