"""What the user writes into the archive: pins, tags, notes, mutes and saved filters."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from revoir.archive.db.database import CHOSEN, Database
from revoir.archive.removal.tombstones import Tombstones
from revoir.model.annotations import PageMarks, clean_name, clean_note
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.moments import now
from revoir.model.query.filters import EVERYTHING, Filter
from revoir.model.text import caseless

_PLACE = re.compile(r"[0-9a-f]{16}")


class Mute(NamedTuple):
    """A part of a page whose changes do not count. It holds no text, and goes with the page on which it was made."""

    page_id: int
    place: str
    is_site_wide: bool


class Annotations:
    """Each change is all or nothing, and it passes over pages that have gone."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def of(self, page_id: int) -> PageMarks:
        return self.of_pages([page_id])[page_id]

    def of_pages(self, page_ids: Sequence[int]) -> dict[int, PageMarks]:
        sql = """SELECT value, value IN (SELECT page_id FROM pins),
            (SELECT json_group_array(tag ORDER BY tag) FROM tags WHERE page_id = value),
            coalesce((SELECT text FROM notes WHERE page_id = value), '') FROM json_each(?)"""
        rows = self._db.run(sql, (json.dumps(page_ids),))
        return {page_id: PageMarks(bool(pinned), tuple(json.loads(tags)), note) for page_id, pinned, tags, note in rows}

    def tag_counts(self) -> dict[str, int]:
        return dict(self._db.run("SELECT tag, count(*) FROM tags GROUP BY tag ORDER BY tag"))

    def pin(self, page_ids: Sequence[int]) -> None:
        self._db.run(f"INSERT OR IGNORE INTO pins SELECT id FROM pages WHERE id {CHOSEN}", (json.dumps(page_ids),))

    def unpin(self, page_ids: Sequence[int]) -> None:
        chosen = (json.dumps(page_ids),)
        sql = f"SELECT url, '' FROM pins JOIN pages ON pages.id = page_id WHERE page_id {CHOSEN}"
        Tombstones(self._db).add_marks("pin", self._db.run(sql, chosen))
        self._db.run(f"DELETE FROM pins WHERE page_id {CHOSEN}", chosen)

    def tag(self, page_ids: Sequence[int], tags: Sequence[str]) -> None:
        sql = f"""INSERT OR IGNORE INTO tags SELECT pages.id, named.value FROM pages, json_each(?2) AS named
            WHERE pages.id {CHOSEN}"""
        self._db.run(sql, (json.dumps(page_ids), json.dumps(tags)))

    def untag(self, page_ids: Sequence[int], tags: Sequence[str]) -> None:
        where = f"page_id {CHOSEN} AND tag IN (SELECT value FROM json_each(?2))"
        chosen = json.dumps(page_ids), json.dumps(tags)
        sql = f"SELECT url, tag FROM tags JOIN pages ON pages.id = page_id WHERE {where}"
        Tombstones(self._db).add_marks("tag", self._db.run(sql, chosen))
        self._db.run(f"DELETE FROM tags WHERE {where}", chosen)

    def write_note(self, page_id: int, text: str) -> None:
        """An empty note is removed. What it replaces does not come back with an earlier exchange file."""
        note = clean_note(text)
        sql = "SELECT url, text, changed FROM notes JOIN pages ON pages.id = page_id WHERE page_id = ? AND text != ?"
        for replaced in self._db.run(sql, (page_id, note)):
            Tombstones(self._db).add_note(*replaced)
        if note:
            sql = """INSERT INTO notes SELECT id, ?2, ?3 FROM pages WHERE id = ?1
                ON CONFLICT DO UPDATE SET text = ?2, changed = ?3 WHERE text != ?2"""
            self._db.run(sql, (page_id, note, now()))
        else:
            self._db.run("DELETE FROM notes WHERE page_id = ?", (page_id,))

    def mutes_for(self, page_id: int) -> list[Mute]:
        """The page's own, and those for its whole site."""
        sql = """SELECT page_id, place, is_site_wide FROM mutes CROSS JOIN pages ON pages.id = page_id
            WHERE page_id = ?1 OR (is_site_wide AND site = (SELECT site FROM pages WHERE id = ?1)) ORDER BY 1, 2"""
        return [Mute(owner, place, bool(is_site_wide)) for owner, place, is_site_wide in self._db.run(sql, (page_id,))]

    def note_time_and_mutes(self, page_id: int) -> tuple[int, tuple[tuple[str, bool], ...]]:
        """For a merge: when the note changed, and each place muted on this page with whether that is site-wide."""
        changed = self._db.value("SELECT changed FROM notes WHERE page_id = ?", (page_id,)) or 0
        return changed, tuple(mute[1:] for mute in self.mutes_for(page_id) if mute.page_id == page_id)

    def muted_places(self, page_id: int) -> set[str]:
        return {mute.place for mute in self.mutes_for(page_id)}

    def mute(self, mute: Mute) -> None:
        if not _PLACE.fullmatch(mute.place):
            raise BadInputError("that names no part of a page.")
        sql = """INSERT OR REPLACE INTO mutes SELECT id, ?2, ?3 FROM pages WHERE id = ?1
            AND NOT EXISTS (SELECT 1 FROM mutes WHERE (page_id, place) = (?1, ?2) AND is_site_wide >= ?3)"""
        self._db.run(sql, mute)

    def unmute(self, page_id: int, place: str) -> None:
        sql = "SELECT url, place FROM mutes JOIN pages ON pages.id = page_id WHERE page_id = ? AND place = ?"
        Tombstones(self._db).add_marks("mute", self._db.run(sql, (page_id, place)))
        self._db.run("DELETE FROM mutes WHERE page_id = ? AND place = ?", (page_id, place))


class SavedFilters:
    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self) -> dict[str, str]:
        """Expressions by name."""
        return dict(self._db.run("SELECT name, expression FROM saved_filters ORDER BY key"))

    def find(self, name: str) -> str | None:
        found: str | None = self._db.value("SELECT expression FROM saved_filters WHERE key = ?", (_key(name),))
        return found

    def expression(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise NotStoredError(f"no saved filter is named {name!r}. `revoir filters` lists them.")
        return found

    def save(self, name: str, where: Filter) -> None:
        if where == EVERYTHING:
            raise BadInputError("an empty filter cannot be saved.")
        self._db.run("REPLACE INTO saved_filters VALUES (?, ?, ?)", (_key(name), clean_name(name), str(where)))

    def remove(self, name: str) -> None:
        self.expression(name)
        self._db.run("DELETE FROM saved_filters WHERE key = ?", (_key(name),))


def _key(name: str) -> str:
    return caseless(clean_name(name))
