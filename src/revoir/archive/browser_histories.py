"""Visits and bookmarks in the databases of Chrome, Firefox and Safari, which may be locked and being written to.

The files are copied into memory, where SQLite applies the WAL or rolls back the journal. The originals are only read,
no lock is taken, and nothing reaches the disk.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

import apsw

from revoir.archive.db.overlay import Overlay, files_of
from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.system.files import state_of

# Chrome counts microseconds from 1601. The low byte of `transition` is 3 or 4 in a frame; its top two bits mark a
# visit that a redirect led to.
_CHROME = """
    SELECT visits.id, urls.url, title, visit_time - 11644473600000000, visit_duration / 1e6,
        coalesce(nullif(from_visit, 0), {opener}),
        transition & 255 NOT IN (3, 4) AND visits.id NOT IN (
            SELECT from_visit FROM visits WHERE transition & 0xC0000000 AND from_visit)
    FROM visits JOIN urls ON urls.id = visits.url
"""
# Firefox's visit types: 4 embedded, 5 and 6 reached by a redirect, 7 a download, 8 in a frame.
_FIREFOX = """
    SELECT visit.id, url, title, visit_date, {view_time}, from_visit,
        visit_type NOT IN (4, 7, 8) AND visit.id NOT IN (
            SELECT from_visit FROM moz_historyvisits WHERE visit_type IN (5, 6) AND from_visit)
    FROM (SELECT *, lead(visit_date, 1, 1e18) OVER (PARTITION BY place_id ORDER BY visit_date) AS next_date
        FROM moz_historyvisits) AS visit
    JOIN moz_places ON moz_places.id = place_id
"""
_FIREFOX_VIEW_TIME = """(SELECT sum(total_view_time) / 1e3 FROM moz_places_metadata AS viewed
    WHERE viewed.place_id = visit.place_id AND created_at >= visit_date / 1000 - 1000
        AND created_at < next_date / 1000 - 1000)"""
# Safari counts seconds from 2001, and keeps neither durations nor links between visits.
_SAFARI = """
    SELECT visit.id, url, visit.title, CAST(round(visit_time * 1e6) AS INTEGER) + 978307200000000, 0, NULL,
        redirect_destination IS NULL
    FROM history_visits AS visit JOIN history_items ON history_items.id = history_item
"""
# A tag is a folder in the root of tags, with an entry for each page. The roots' guids end in underscores.
_FIREFOX_FOLDERS = """SELECT id, parent, iif(guid GLOB '*_____', '', CAST(coalesce(title, '') AS TEXT)),
    parent IS (SELECT id FROM moz_bookmarks WHERE guid = 'tags________') FROM moz_bookmarks WHERE type = 2"""
_FIREFOX_BOOKMARKS = """SELECT parent, url, entry.title, dateAdded
    FROM moz_bookmarks AS entry JOIN moz_places ON moz_places.id = fk WHERE type = 1 ORDER BY entry.id"""
_TRIES = 20


class HistoryVisit(NamedTuple):
    """`was_viewed` is false for a redirect on the way, a frame or a download."""

    id: int
    url: str
    title: str
    started: int
    seconds: float
    leader: int
    was_viewed: bool


def history_visits(connection: apsw.Connection) -> Iterator[HistoryVisit] | None:
    """Oldest first. None if this is no browser's history."""
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")}
    if {"moz_places", "moz_historyvisits"} <= tables:
        sql = _FIREFOX.format(view_time=_FIREFOX_VIEW_TIME if "moz_places_metadata" in tables else "0")
    elif {"history_items", "history_visits"} <= tables:
        sql = _SAFARI
    elif {"urls", "visits"} <= tables and "transition" in (columns := _columns(connection, "visits")):
        sql = _CHROME.format(opener="opener_visit" if "opener_visit" in columns else "0")
    else:
        return None
    # SQLite's columns hold any type, whatever their declaration says.
    typed = f"""WITH found (id, url, title, started, seconds, leader, viewed) AS ({sql})
        SELECT CAST(id AS INTEGER), CAST(coalesce(url, '') AS BLOB), CAST(coalesce(title, '') AS BLOB),
            CAST(coalesce(started, 0) AS INTEGER), CAST(coalesce(seconds, 0) AS REAL),
            CAST(coalesce(leader, 0) AS INTEGER), coalesce(viewed, 1) FROM found ORDER BY started, id"""
    codec = connection.execute("PRAGMA encoding").get
    return (
        HistoryVisit(visit_id, url.decode(codec, "replace"), title.decode(codec, "replace"), *rest)
        for visit_id, url, title, *rest in connection.execute(typed)
    )


def firefox_bookmarks(connection: apsw.Connection) -> Iterator[tuple[dict[str, object], tuple[str, ...]]]:
    """Each one's fields, named as in Firefox's backups, and its folders. Another browser's database has none."""
    if "guid" not in _columns(connection, "moz_bookmarks"):
        return
    folders = {folder_id: rest for folder_id, *rest in connection.execute(_FIREFOX_FOLDERS)}
    tags: dict[str, list[str]] = {}
    bookmarks = []
    for parent, url, title, added in connection.execute(_FIREFOX_BOOKMARKS):
        _, name, is_tag = folders.get(parent, (None, "", False))
        if is_tag:
            tags.setdefault(url, []).append(name)
        else:
            bookmarks.append((parent, url, title, added))
    for parent, url, title, added in bookmarks:
        path: list[str] = []
        above = parent
        while above in folders and len(path) < limits.TAGS_AT_ONCE:
            above, name, _ = folders[above]
            path.insert(0, name)
        own_tags = tags.get(url, [])[: limits.TAGS_AT_ONCE]
        yield {"uri": url, "title": title, "dateadded": added, "tags": own_tags}, tuple(path)


@contextmanager
def opened_copy(file: BinaryIO, path: Path | None) -> Iterator[apsw.Connection]:
    """With `path`, the WAL or journal beside it counts too. Damage met in the block is a BadInputError."""
    copies = _steady_copy(path) if path else {"": _in_memory(file)}
    try:
        with closing(Overlay(copies)) as overlay, closing(overlay.connect()) as connection:
            # Exclusive mode keeps the WAL's index in memory.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY").fetchall()
            connection.execute("PRAGMA trusted_schema = OFF")
            yield connection
    except (apsw.Error, UnicodeDecodeError) as error:
        raise BadInputError(f"the database is cut short or corrupt ({error}).") from None


def _columns(connection: apsw.Connection, table: str) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def _steady_copy(path: Path) -> dict[str, BytesIO]:
    for _ in range(_TRIES):
        files, copies = files_of(path), {}
        before = list(map(state_of, files.values()))
        with suppress(FileNotFoundError):  # A transaction has just ended.
            for suffix, original in files.items():
                with original.open("rb") as file:
                    copies[suffix] = _in_memory(file)
            if files_of(path) == files and list(map(state_of, files.values())) == before:
                return copies
    raise BadInputError("the browser keeps writing to it. Try again in a moment.")


def _in_memory(file: BinaryIO) -> BytesIO:
    if file.seek(0, os.SEEK_END) > limits.HISTORY_BYTES:
        raise LimitError(f"it is over the limit of {limits.HISTORY_BYTES // limits.GIB} GiB for a browser's history.")
    file.seek(0)
    shutil.copyfileobj(file, copy := BytesIO())
    return copy
