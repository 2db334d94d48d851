"""Reading pages and their versions."""

from collections.abc import Iterator

from revoir.archive.database import Database, Row
from revoir.model.errors import BadInputError
from revoir.model.stored import Page, Version, problem
from revoir.model.urls import lookup_key

SORT_COLUMNS = {
    "url": "url",
    "title": "title COLLATE NOCASE",
    "visits": "visits",
    "versions": "versions",
    "first_visit": "first_visit",
    "last_visit": "last_visit",
    "dwell_seconds": "dwell_ms",
    "logical_size": "logical_size",
    "physical_size": "physical_size",
}
_SELECT = """SELECT id, url, title, visits, versions, first_visit, last_visit, dwell_ms / 1000.0, logical_size,
    physical_size, status, error, thumbnail_id FROM pages"""


def _page(row: Row) -> Page:
    fields: Row = (*row[:10], problem(*row[10:12]), *row[12:])
    return Page(*fields)


class Pages:
    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, page_id: int) -> Page | None:
        row = self._db.row(f"{_SELECT} WHERE id = ?", (page_id,))
        return _page(row) if row else None

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM pages"))

    def spellings(self, url: str) -> list[Page]:
        """The pages with this URL's look-up key, itself included."""
        return [_page(row) for row in self._db.run(f"{_SELECT} WHERE key = ?", (lookup_key(url),))]

    def versions(self, page_id: int) -> list[Version]:
        """In the order they were first seen."""
        sql = """SELECT versions.id, digest, min(started), max(started), count(*)
            FROM versions JOIN visits ON version_id = versions.id WHERE versions.page_id = ?
            GROUP BY versions.id ORDER BY 3"""
        return [Version(*row) for row in self._db.run(sql, (page_id,))]

    def list(
        self, sort: str = "last_visit", descending: bool = True, limit: int | None = None, offset: int = 0
    ) -> Iterator[Page]:
        if sort not in SORT_COLUMNS:
            raise BadInputError(f"cannot sort by {sort!r}. The fields are {', '.join(SORT_COLUMNS)}.")
        direction = "DESC" if descending else "ASC"
        sql = f"{_SELECT} ORDER BY {SORT_COLUMNS[sort]} {direction}, id {direction} LIMIT ? OFFSET ?"
        return map(_page, self._db.rows(sql, (-1 if limit is None else limit, offset)))
