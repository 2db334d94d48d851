"""Copying the rows of a damaged file into an empty archive of its format.

The rules:
- A table is read from its root. If that fails anywhere, the pages that no sound tree holds are read one by one, and
  each row goes to the first broken table that it fits.
- An index repeats some columns of each row. It gives those back for a row that is lost, and it is a witness against
  a row that was altered. A value that decides which bytes are shown is dropped if that cannot be settled.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import apsw

from revoir.archive.check.salvage.layout import ROWID, Root, Table, is_entry_of, tables_of
from revoir.archive.check.salvage.references import STAND_INS, stand_in_body
from revoir.archive.check.salvage.trees import Record, Trees
from revoir.model.packed import IdSet

Fields = dict[str, Any]

_SEARCH = {"texts", "appearances", "annotation_texts", "index_queue", "index_failures", "text_differences"}
_RENDERING_WORK = {"later_loans", "render_queue"}
_SUMS = {"sums", "summed", "shares", "share_queue", "maybe_loose"}
_LOOKS_LIKE_A_NOTE = (("visit",), ("page",), ("text",))  # The index's queue has the same types.
_DECISIVE = ("url_id", "visit_id", "page_id", "source_id", "url")
_USES = "SELECT count(*) FROM page_bodies JOIN visits USING (page_id)"
_NEARNESS = "SELECT -abs(1.0 * :value - {})"
# When a row and an index give different values for a column, other tables may tell which was written.
_EVIDENCE = {
    "exchanges.body_id": f"""{_USES} JOIN components ON visit_id = visits.id
        WHERE exchange_id = :id AND body_id = :value""",
    "exchanges.url_id": "SELECT count(*) FROM components WHERE exchange_id = :id AND url_id = :value",
    "exchanges.kind": "SELECT count(*) FROM exchanges WHERE id != :id AND kind = :value",
    "exchanges.seen": f"""{_NEARNESS.format("started")} FROM components JOIN visits ON visits.id = visit_id
        WHERE exchange_id = :id""",
    "renderings.body_id": f"""{_USES} JOIN renderings ON visit_id = visits.id
        WHERE renderings.id = :id AND page_bodies.body_id = :value""",
    "renderings.visit_id": f"{_USES} JOIN renderings USING (body_id) WHERE renderings.id = :id AND visits.id = :value",
    "renderings.taken": f"""{_NEARNESS.format("started")} FROM renderings JOIN visits ON visits.id = visit_id
        WHERE renderings.id = :id""",
    "visits.page_id": """SELECT count(*) FROM visits JOIN versions ON versions.id = version_id
        WHERE visits.id = :id AND versions.page_id = :value""",
    "visits.source_id": """SELECT count(*) FROM components
        WHERE visit_id = :id AND exchange_id = :value AND role = 'source'""",
    "visits.started": f"""{_NEARNESS.format("seen")} FROM visits JOIN exchanges ON exchanges.id = source_id
        WHERE visits.id = :id""",
    "pages.url": "SELECT key = lookup_key(:value) FROM pages WHERE id = :id",
    # If neither key fits the address, it is the row that is damaged.
    "urls.key": "SELECT 2 * (:value = lookup_key(url)) + (:value != key) FROM urls WHERE id = :id",
}


class Copier:
    """The triggers and foreign keys of `draft` are off. `incomplete` names the tables that may have lost something."""

    def __init__(self, trees: Trees, draft: apsw.Connection) -> None:
        self._trees = trees
        self._draft = draft
        self._tables = tables_of(draft)
        self._accounted_for = IdSet()
        self.incomplete: set[str] = set()

    def copy(self, roots: list[Root], usual_roots: dict[str, int]) -> None:
        pages = defaultdict(list)
        for root in roots:
            if root.page in self._trees.pages:
                pages[root.name].append(root.page)
        taken = {root.page for root in roots}
        for table in filter(_is_kept, self._tables):
            self._draft.execute(f"DELETE FROM {table.name}")
        broken = [table for table in self._tables if not self._copy_table(table, pages[table.name])]
        guesses = {name: root for name, root in usual_roots.items() if not pages[name] and root not in taken}
        broken = [table for table in broken if not self._copy_if_it_fits(table, guesses.get(table.name))]
        self.incomplete = {table.name for table in broken if _is_kept(table)}
        indexes = [(table, {name: pages[name] for name in table.indexes}) for table in self._tables]
        for root_page in (page for _, found in indexes for own in found.values() for page in own):
            self._account_for(root_page)
        for root_page in (page for name, own in pages.items() if "twin" in name for page in own):
            self._account_for(root_page)  # A forget's copy of a table, whose rows may have been deleted since.
        if self.incomplete:
            self._copy_strays(broken)
        claims = [
            (table, self._claims(table, found)) for table, found in indexes if _is_kept(table) and _has_own_key(table)
        ]
        for table, claimed in claims:
            self._restore(table, claimed)
        for table, claimed in claims:
            self._settle_disputes(table, claimed)

    def copy_altered_chunks(self) -> None:
        """The last step for an encrypted file. Unlike any other row, these will be checked against a hash."""
        if "chunks" in self.incomplete:
            self._trees.accept_altered_pages()
            self._copy_strays([table for table in self._tables if table.name == "chunks"])

    def _copy_table(self, table: Table, roots: list[int]) -> bool:
        """Whether all of it was read."""
        is_whole = bool(roots)
        for root in roots:
            is_sound, last = True, None
            for rowid, values in self._records(table, root):
                is_sound &= table.fits(values) and (rowid is None or last is None or rowid > last)
                last = rowid
                if table.fits(values):
                    self._insert(table, (rowid, values))
            if is_sound and root not in self._trees.broken:
                self._account_for(root)
            else:
                is_whole = False
        return is_whole

    def _copy_if_it_fits(self, table: Table, root: int | None) -> bool:
        if not root or root in self._accounted_for:
            return False
        return all(table.fits(values) for _, values in self._records(table, root)) and self._copy_table(table, [root])

    def _account_for(self, root: int) -> None:
        for page in self._trees.pages_under(root):
            if page in self._trees.pages:
                self._accounted_for.add(page)

    def _copy_strays(self, broken: list[Table]) -> None:
        for has_rowid, read in ((True, self._trees.rows), (False, self._trees.entries)):
            tables = [table for table in broken if table.has_rowid == has_rowid and table.name != "sqlite_sequence"]
            indexes = [] if has_rowid else [index for table in self._tables for index in table.indexes.values()]
            for page in self._trees.pages if any(map(_is_kept, tables)) else ():
                for rowid, values in () if page in self._accounted_for else read(page):
                    fitting = [table for table in tables if _may_own(table, values)]
                    if fitting and not any(is_entry_of(index, values) for index in indexes):
                        self._insert(min(fitting, key=lambda table: len(table.columns)), (rowid, values))

    def _records(self, table: Table, root: int) -> Iterator[Record]:
        return self._trees.rows(root) if table.has_rowid else self._trees.entries(root)

    def _insert(self, table: Table, record: Record) -> None:
        rowid, values = record
        fields = {column.name: value for column, value in zip(table.columns, values, strict=False)}
        if _is_kept(table):
            self._insert_fields(table, fields | {table.alias: rowid} if table.alias else fields)

    def _insert_fields(self, table: Table, fields: Fields) -> bool:
        sql = f"INSERT OR IGNORE INTO {table.name} ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))})"
        self._draft.execute(sql, tuple(fields.values()))
        return bool(self._draft.changes())

    def _entries(self, table: Table, index: str, roots: list[int]) -> Iterator[tuple[Fields, bool]]:
        """Each with whether the table has a row that agrees."""
        columns = table.indexes[index]
        sql = f"SELECT 1 FROM {table.name} WHERE {' AND '.join(f'{column.name} IS ?' for column in columns)}"
        for _, values in (record for root in roots for record in self._trees.entries(root)):
            if is_entry_of(columns, values):
                fields = {column.name: value for column, value in zip(columns, values, strict=True)}
                yield fields, bool(self._draft.execute(sql, values).fetchall())

    def _claims(self, table: Table, indexes: dict[str, list[int]]) -> list[Fields]:
        """What the indexes say of each row that the table lacks or has otherwise."""
        claims: dict[object, Fields] = defaultdict(dict)
        for index, roots in indexes.items():
            entries = self._entries(table, index, roots)
            odd = {fields.get(ROWID, tuple(fields.values())): fields for fields, agrees in entries if not agrees}
            for fields, agrees in self._entries(table, index, roots) if odd else ():
                if agrees:  # So it was the other entry whose rowid was altered.
                    odd.pop(fields.get(ROWID), None)
            for row, fields in odd.items():
                claims[row] |= fields
        return list(claims.values())

    def _restore(self, table: Table, claims: list[Fields]) -> None:
        for fields in claims:
            if self._insert_fields(table, STAND_INS.get(table.name, {}) | fields):
                self.incomplete.add(table.name)

    def _settle_disputes(self, table: Table, claims: list[Fields]) -> None:
        for fields in claims if table.has_rowid else ():
            rowid = fields.pop(ROWID)
            for column, claimed in fields.items():
                sql = f"SELECT {column} FROM {table.name} WHERE rowid = ? AND {column} IS NOT ?"
                for (held,) in self._draft.execute(sql, (rowid, claimed)).fetchall():
                    self._settle(table, column, rowid, held, claimed)

    def _settle(self, table: Table, column: str, rowid: int, held: Any, claimed: Any) -> None:
        ours, theirs = (self._evidence(table.name, column, rowid, value) for value in (held, claimed))
        update = f"UPDATE {table.name} SET {column} = ? WHERE rowid = ?"
        if theirs > ours:
            with suppress(apsw.ConstraintError):
                self._draft.execute(update, (claimed, rowid))
                return
        if theirs < ours or column not in (*_DECISIVE, "body_id"):
            return
        self.incomplete.add(table.name)
        if column == "body_id":
            self._draft.execute(update, (stand_in_body(self._draft), rowid))
        elif column == "url":
            self._draft.execute(f"DELETE FROM {table.name} WHERE rowid = ?", (rowid,))
        else:
            self._draft.execute(update, (0, rowid))  # No row has this id.

    def _evidence(self, table: str, column: str, rowid: int, value: Any) -> float:
        """Of two values, the one with the higher figure is to be believed."""
        sql = _EVIDENCE.get(f"{table}.{column}", "SELECT 0")
        figure, *_ = self._draft.execute(sql, {"id": rowid, "value": value}).fetchone() or (0,)
        return float(figure or 0)


def _is_kept(table: Table) -> bool:
    """The others are rebuilt."""
    return table.name not in _SEARCH | _SUMS | _RENDERING_WORK and not table.name.startswith("text_index")


def _has_own_key(table: Table) -> bool:
    """If not, its rows get new rowids, of which its indexes know nothing."""
    return bool(table.alias) or not table.has_rowid


def _may_own(table: Table, values: tuple[Any, ...]) -> bool:
    return table.fits(values) and not (table.name == "notes" and values[1:2] in _LOOKS_LIKE_A_NOTE)
