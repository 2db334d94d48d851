"""Making the rows that were salvaged refer only to rows that exist."""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any

import apsw
import zstandard

from revoir.archive.check.structure import KNOWN_VALUES
from revoir.archive.db.database import Row
from revoir.model.addresses.urls import lookup_key, site_of, url_with_key
from revoir.model.http.body import CHUNK_BYTES
from revoir.model.values import Role, Via

# For a row of which only the indexes tell. Empty headers read as damaged, which makes their exchange a gap.
STAND_INS: dict[str, dict[str, Any]] = {
    "bodies": {"size": 0, "stored_size": 0, "added": 0},
    "components": {"role": Role.COMPONENT},
    "exchanges": {"published": 0, "method": "GET", "status": 200, "headers": b""},
    "urls": {"url": ""},
    "visits": {"dwell_ms": 0, "title": "", "via": Via.BROWSER, "provenance_id": 0},
}
_REFERENCES = """SELECT child.name, "from", "table", "notnull" OR pk FROM sqlite_schema AS child
    JOIN pragma_foreign_key_list(child.name) JOIN pragma_table_info(child.name) AS own ON own.name = "from"
    WHERE child.type = 'table'"""


def stand_in_body(draft: apsw.Connection) -> int:
    """One that cannot be read."""
    draft.execute("INSERT INTO bodies (sha256, size, stored_size, added) VALUES (randomblob(32), 0, 0, 0)")
    return draft.last_insert_rowid()


def add_functions(draft: apsw.Connection) -> None:
    functions: dict[str, Callable[..., Any]] = {
        "is_known": lambda column, value: value in KNOWN_VALUES[column],
        "lookup_key": lookup_key,
        "site_of": site_of,
        "size_in_frame": _size_in_frame,
        "url_with_key": url_with_key,
    }
    for name, function in functions.items():
        draft.create_scalar_function(name, function)


def _size_in_frame(frame: bytes) -> int:
    with suppress(zstandard.ZstdError):
        return min(max(zstandard.frame_content_size(frame), 0), CHUNK_BYTES)
    return 0


def _script(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _unused_id(draft: apsw.Connection, references: list[Row], table: str) -> int:
    """Above even the ids of lost rows, whose notes or states would otherwise pass to a new one."""
    columns = [(table, "id"), *((child, column) for child, column, parent, _ in references if parent == table)]
    highest = " UNION ".join(f"SELECT max({column}) AS id FROM {child}" for child, column in columns)
    return int(draft.execute(f"SELECT coalesce(max(id), 0) + 1 FROM ({highest})").get)


def mend_references(draft: apsw.Connection, incomplete: set[str]) -> Counter[str]:
    """Returns how many rows of each table had to go."""
    references: list[Row] = draft.execute(_REFERENCES).fetchall()
    if "visits" in incomplete:
        unused = {"visit": _unused_id(draft, references, "visits"), "page": _unused_id(draft, references, "pages")}
        draft.execute(_script("lost_visits.sql"), unused | {"lacks_components": "components" in incomplete})
    draft.execute(_script("references.sql")).fetchall()
    draft.execute("INSERT OR IGNORE INTO meta VALUES ('digest_key', ?)", (os.urandom(32),))
    dropped: Counter[str] = Counter()
    before = None
    while before != (before := draft.total_changes()):
        for child, column, parent, is_required in references:
            change = f"DELETE FROM {child}" if is_required else f"UPDATE {child} SET {column} = NULL"
            draft.execute(f"{change} WHERE {column} NOT NULL AND {column} NOT IN (SELECT rowid FROM {parent})")
            dropped[child] += draft.changes() * is_required
    return +dropped
