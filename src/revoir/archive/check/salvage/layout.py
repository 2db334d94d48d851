"""How a format lays its tables out in records, and where a damaged file has them."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from types import UnionType
from typing import NamedTuple

import apsw

from revoir.archive.check.salvage.trees import Trees
from revoir.archive.check.structure import blank, normalised, statements
from revoir.archive.db.database import Row
from revoir.archive.db.migrations import FORMAT_VERSION, OLDEST_FORMAT

ROWID = "rowid"
_TYPES: dict[str, type | UnionType] = {"INTEGER": int, "TEXT": str, "BLOB": bytes, "REAL": int | float}
_WHILE_FORGETTING = {"old_chunks": "chunks", "new_chunks": "chunks"}


class Column(NamedTuple):
    name: str
    type: str
    is_required: bool
    has_default: bool

    def takes(self, value: object) -> bool:
        return not self.is_required if value is None else isinstance(value, _TYPES.get(self.type, object))


@dataclass(frozen=True)
class Table:
    """`columns` are in the order of a record. `alias` is the column that the rowid stands for."""

    name: str
    has_rowid: bool
    alias: str | None
    columns: tuple[Column, ...]
    indexes: dict[str, tuple[Column, ...]]

    def fits(self, values: Row) -> bool:
        """A row that was written before a column was added lacks it."""
        lacking = self.columns[len(values) :]
        return (
            0 < len(values) <= len(self.columns)
            and all(column.has_default or not column.is_required for column in lacking)
            and all(
                value is None if column.name == self.alias else column.takes(value)
                for column, value in zip(self.columns, values, strict=False)
            )
        )


def is_entry_of(index: tuple[Column, ...], values: Row) -> bool:
    return len(values) == len(index) and all(map(Column.takes, index, values))


class Root(NamedTuple):
    name: str
    page: int
    sql: str


def tables_of(connection: apsw.Connection) -> list[Table]:
    """In the order of the schema."""
    sql = """SELECT name, NOT wr FROM sqlite_schema JOIN pragma_table_list USING (name)
        WHERE rootpage AND schema = 'main' ORDER BY sqlite_schema.rowid"""
    return [_table(connection, name, bool(has_rowid)) for name, has_rowid in _run(connection, sql)]


def _table(connection: apsw.Connection, name: str, has_rowid: bool) -> Table:
    described = _run(
        connection, 'SELECT name, type, "notnull", dflt_value NOT NULL, pk FROM pragma_table_info(?)', name
    )
    columns = {row[0]: Column(*row[:4]) for row in described}
    keys = [row for row in described if row[4]]
    alias = keys[0][0] if has_rowid and [key[1] for key in keys] == ["INTEGER"] else None
    known = columns | {None: Column(ROWID, "INTEGER", True, False)}

    def of_index(index: str) -> tuple[Column, ...]:
        return tuple(known[one] for (one,) in _run(connection, "SELECT name FROM pragma_index_xinfo(?)", index))

    indexes = _run(connection, "SELECT name FROM sqlite_schema WHERE type = 'index' AND tbl_name = ?", name)
    in_order = tuple(columns.values()) if has_rowid else of_index(name)
    return Table(name, has_rowid, alias, in_order, {index: of_index(index) for (index,) in indexes})


def _run(connection: apsw.Connection, sql: str, *bindings: str) -> list[Row]:
    return connection.execute(sql, bindings).fetchall()


def find_roots(trees: Trees) -> list[Root]:
    """From the pages of the file's own schema, wherever they lie."""
    return list(dict.fromkeys(root for page in trees.pages for root in _roots_on(trees, page)))


def _roots_on(trees: Trees, page: int) -> Iterator[Root]:
    if trees.first_row(page)[:1] in (("table",), ("index",), ("view",), ("trigger",)):
        for _, values in list(trees.rows(page)):
            match values:
                case ("table" | "index" | "view" | "trigger", str(name), str(), int(root), str() | None as sql):
                    yield Root(_WHILE_FORGETTING.get(name, name), root, sql or "")


def format_of(roots: list[Root]) -> int:
    """The one whose schema is most like what is left of the file's. The header may be the very thing that is wrong."""
    found = {(root.name, normalised(root.sql)) for root in roots}
    return max(range(FORMAT_VERSION, OLDEST_FORMAT - 1, -1), key=lambda version: len(found & statements(version)))


def usual_roots(version: int) -> dict[str, int]:
    """Where a file of this format has them, unless it has been upgraded or written anew."""
    with closing(apsw.Connection(":memory:")) as connection:
        blank(connection, version)
        return dict(_run(connection, "SELECT name, rootpage FROM sqlite_schema"))
