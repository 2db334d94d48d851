"""Reading the b-trees of a damaged file from any page.

SQLite does all the decoding and decrypting. A copy of the file gets a new first page, so that neither its header nor
its schema matters. The new schema has one table, with no types, whose root is set to the page that is to be read.
"""

import os
import shutil
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain, pairwise
from math import inf
from pathlib import Path
from typing import Any

import apsw

from revoir.archive.crypto.keys import Key, connect
from revoir.archive.db.database import Row

Record = tuple[int | None, Row]  # The rowid is None in an index, and in a table WITHOUT ROWID.

_PAGE_BYTES = 4096
_FILLER_BYTES = 2**22
_COLUMNS = [f"c{number}" for number in range(24)]
_ABSENT = -0.5  # Stands for the columns that a record does not have.
_DECLARED = ", ".join(f"{name} DEFAULT {_ABSENT}" for name in _COLUMNS)
_VALUES = ", ".join(f"iif(typeof({name}) = 'text', decoded(CAST({name} AS BLOB)), {name})" for name in _COLUMNS)
_UNCHECKED = "PRAGMA writable_schema = ON; PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF"
_UNREADABLE = (apsw.CorruptError, apsw.NotADBError, apsw.TooBigError, apsw.IOError, apsw.SQLError, MemoryError)


class Trees:
    """`broken` holds the roots under which something could not be read."""

    def __init__(self, damaged: Path, key: Key | None, copy: Path) -> None:
        self.pages = range(2, _copy_with_new_first_page(damaged, key, copy) + 1)
        self._copy = copy
        self.broken: set[int] = set()
        self._key = key
        self._connection = self._connect(is_checked=True)

    def _connect(self, *, is_checked: bool) -> apsw.Connection:
        connection = connect(self._copy, self._key, is_checked=is_checked)
        connection.execute(f"{_UNCHECKED}; PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY").fetchall()
        connection.create_scalar_function("decoded", _decoded, 1)
        return connection

    def accept_altered_pages(self) -> None:
        """Until this is called, an encrypted page that fails its checksum is not read at all."""
        self._connection.close(force=True)
        self._connection = self._connect(is_checked=False)

    def close(self) -> None:
        self._connection.close(force=True)
        self._copy.unlink()

    @property
    def has_any(self) -> bool:
        """Whether any row at all can be read."""
        return any(map(self.first_row, self.pages))

    def rows(self, root: int) -> Iterator[Record]:
        """Of a tree with rowids. Those on either side of a damaged page come, and some may come twice."""
        return self._records(root, has_rowid=True)

    def entries(self, root: int) -> Iterator[Record]:
        """The same, of a tree without rowids."""
        return self._records(root, has_rowid=False)

    def first_row(self, root: int) -> Row:
        with closing(self._records(root, has_rowid=True)) as records:
            return next(records, (None, ()))[1]

    def pages_under(self, root: int) -> Iterator[int]:
        self._aim_at(root, has_rowid=True)
        for (page,) in self._query(root, "SELECT pageno FROM dbstat WHERE name = 'tree'"):
            yield page

    def _records(self, root: int, *, has_rowid: bool) -> Generator[Record, None, None]:
        self._aim_at(root, has_rowid=has_rowid)
        self.broken.discard(root)
        key = "rowid" if has_rowid else "c0"
        scans = {f"FROM tree ORDER BY {key} ASC": 1, f"FROM tree ORDER BY {key} DESC": -1}
        if not any(list(self._query(root, f"SELECT 1 {scan} LIMIT 1")) for scan in scans):
            return  # Most pages are no tree of this kind, and these statements are the quicker to compile.
        select = f"SELECT {'rowid' if has_rowid else 'NULL'}, {_VALUES}"
        for scan, step in scans.items():
            rows = self._query(root, f"{select} {scan}")
            yield from map(_record, self._in_order(root, rows, step) if has_rowid else rows)
            if root not in self.broken:
                return
        if has_rowid:  # Between two rows whose overflow pages are lost, others may be whole.
            rowids = (self._in_order(root, self._query(root, f"SELECT rowid {scan}"), scans[scan]) for scan in scans)
            for found in sorted(set(chain.from_iterable(rowids))):
                yield from map(_record, self._query(root, f"{select} FROM tree WHERE rowid = ?", found))

    def _in_order(self, root: int, rows: Iterator[Row], step: int) -> Iterator[Row]:
        """A rowid that is not between its neighbours' has been altered. Its row would be taken for another."""
        before = -step * inf
        for row, following in pairwise(chain(rows, [(step * inf,)])):
            after = following[0]
            if step * before < step * row[0] < step * after or step * before >= step * after:
                yield row
            elif after - before == 2 * step:
                yield (row := (after - step, *row[1:]))
            else:
                self.broken.add(root)
            before = row[0]

    def _aim_at(self, root: int, *, has_rowid: bool) -> None:
        table = f"CREATE TABLE tree ({_DECLARED}{')' if has_rowid else ', PRIMARY KEY (c0)) WITHOUT ROWID'}"
        sql = "UPDATE sqlite_schema SET rootpage = ?, sql = ?; PRAGMA writable_schema = RESET"
        self._connection.execute(f"{sql}; PRAGMA writable_schema = ON", (root, table)).fetchall()

    def _query(self, root: int, sql: str, bindings: Row = ()) -> Iterator[Row]:
        try:
            with closing(self._connection.execute(sql, bindings)) as cursor:
                yield from cursor
        except _UNREADABLE:
            self.broken.add(root)


def _decoded(*values: Any) -> str:
    return values[0].decode(errors="replace") if isinstance(values[0], bytes) else ""


def _record(row: Row) -> Record:
    return row[0], row[1 : row.index(_ABSENT) if _ABSENT in row else None]


def _copy_with_new_first_page(damaged: Path, key: Key | None, copy: Path) -> int:
    """Takes in the write-ahead log, and returns the number of pages. `damaged` must not be open in this process."""
    log = damaged.with_name(f"{damaged.name}-wal")
    size = sum(file.stat().st_size for file in (damaged, log) if file.exists())
    first_page = _first_page(copy, key, size)
    if damaged.exists():
        shutil.copyfile(damaged, copy)
    _begin_with(first_page, copy)
    if log.exists():
        copied_log = shutil.copyfile(log, copy.with_name(f"{copy.name}-wal"))
        with suppress(*_UNREADABLE), closing(connect(copy, key)) as connection:
            connection.execute(f"{_UNCHECKED}; PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        copied_log.unlink(missing_ok=True)
        _begin_with(first_page, copy)
    pages = -(-copy.stat().st_size // _PAGE_BYTES)
    os.truncate(copy, pages * _PAGE_BYTES)
    return pages


def _first_page(scratch: Path, key: Key | None, size: int) -> bytes:
    """That of a file of at least this size. It states the size, and only SQLite can write an encrypted one."""
    scratch.write_bytes(b"")
    with closing(connect(scratch, key)) as connection:
        connection.execute(f"{_UNCHECKED}; PRAGMA journal_mode = OFF; CREATE TABLE tree (filler)").fetchall()
        connection.executemany("INSERT INTO tree VALUES (zeroblob(?))", [(_FILLER_BYTES,)] * (size // _FILLER_BYTES))
        connection.execute("INSERT INTO tree VALUES (zeroblob(?))", (size % _FILLER_BYTES + 2 * _PAGE_BYTES,))
    with scratch.open("r+b") as file:
        page = file.read(_PAGE_BYTES)
        file.truncate(0)
    return page


def _begin_with(page: bytes, path: Path) -> None:
    with path.open("r+b") as file:
        file.write(page)
