"""What pages started from: the browser's environment, and local and session storage, with the writes that vouch for it.

Storage has tables of its own, so that no export, index or other reader of exchanges meets it.
"""

import hmac
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from revoir.archive.bodies.store import Bodies
from revoir.archive.db.database import Database, Row
from revoir.archive.write.derived import Derived
from revoir.model import limits
from revoir.model.errors import DamageError
from revoir.model.http.body import Body
from revoir.model.storage import Area, StorageItem
from revoir.model.values import Environment

_SCRIPTS = f"""SELECT DISTINCT body_id, size FROM components JOIN exchanges ON exchanges.id = exchange_id
    JOIN bodies ON bodies.id = body_id
    WHERE visit_id = ? AND (role = 'source' OR kind = 'script') AND size <= {limits.PARSED_BYTES} ORDER BY size"""
_OF_TIME = """SELECT own.rowid, url FROM {} AS own JOIN visits ON visits.id = visit_id JOIN pages ON pages.id = page_id
    WHERE own.until >= ? AND own.since <= ? ORDER BY own.rowid DESC"""


@dataclass(frozen=True, slots=True)
class StartingStorage:
    """If it `is_whole`, the page found nothing else that it could name."""

    items: Sequence[StorageItem] = ()
    is_whole: bool = False


class Starts:
    """Items have passed the privacy filter. Call what writes inside a transaction."""

    def __init__(self, database: Database, bodies: Bodies) -> None:
        self._db, self._bodies = database, bodies

    def environment(self, visit_id: int) -> Environment | None:
        stored = self._db.value("SELECT environment FROM visits WHERE id = ?", (visit_id,))
        return Environment(*json.loads(stored)) if stored else None

    def storage(self, visit_id: int) -> StartingStorage:
        items = []
        for area, body_id in self._db.run("SELECT area, body_id FROM storage_items WHERE visit_id = ?", (visit_id,)):
            with suppress(DamageError, ValueError):  # The page may run without it.
                items.append(StorageItem.from_text(Area(area), self._bodies.read(body_id).decode()))
        is_whole = self._db.value("SELECT storage_is_whole FROM visits WHERE id = ?", (visit_id,))
        return StartingStorage(items, bool(is_whole))

    def note_writes(self, uid: bytes, origin: str, items: Sequence[StorageItem], since: int, until: int) -> None:
        """An item has a `previous` value only if it builds on that. Then it is as old as that one, if that is known."""
        db = self._db
        may_hold_forgotten = db.value("SELECT 1 FROM forgotten_targets WHERE until >= ?", (since,))
        if may_hold_forgotten or not (visit := self._visit(uid)):
            return
        for item in items:
            earliest: int | None = since
            if item.previous is not None:
                previous = self._digest(origin, replace(item, value=item.previous))
                earliest = db.value("SELECT min(since, ?) FROM storage_writes WHERE digest = ?", (since, previous))
                db.run("DELETE FROM storage_writes WHERE digest = ? AND visit_id = ?", (previous, visit[0]))
            if earliest is not None:
                row = (self._digest(origin, item), visit[0], earliest, until)
                db.run("INSERT OR REPLACE INTO storage_writes VALUES (?, ?, ?, ?)", row)

    def keep_found(self, uid: bytes, origin: str, items: Sequence[StorageItem], *, is_all: bool) -> None:
        """Of the keys that the visit's scripts name, those whose writing is known."""
        db, derived = self._db, Derived(self._db, self._bodies)
        if not (visit := self._visit(uid)):
            return
        visit_id, page_id = visit
        for item in self._named(visit_id, items):
            # The write passes to this visit, so that it outlasts a purge of the earlier one.
            sql = "UPDATE storage_writes SET visit_id = ? WHERE digest = ? RETURNING since, until"
            written = db.run(sql, (visit_id, self._digest(origin, item)))
            name = self._digest(origin, replace(item, value=""))
            is_all = is_all and bool(written)
            if written and not db.value(
                "SELECT 1 FROM storage_items WHERE visit_id = ? AND name = ?", (visit_id, name)
            ):
                body_id = self._bodies.put(Body(item.text.encode()))
                sql = (
                    "INSERT INTO storage_items (visit_id, name, area, body_id, since, until) VALUES (?, ?, ?, ?, ?, ?)"
                )
                db.run(sql, (visit_id, name, item.area, body_id, *written[0]))
                derived.body_used(page_id, body_id)
        db.run("UPDATE visits SET storage_is_whole = ? WHERE id = ?", (is_all, visit_id))
        derived.apply()

    def forgetting(self, since: int, until: int, covers: Callable[[str], bool]) -> Iterator[None]:
        """Of the pages that it `covers`, all that may have been written in that time, whichever visit found it."""
        db = self._db
        for row_id, url in db.run(_OF_TIME.format("storage_writes"), (since, until)):
            if covers(url):
                db.run("DELETE FROM storage_writes WHERE rowid = ?", (row_id,))
                yield
        for row_id, url in db.run(_OF_TIME.format("storage_items"), (since, until)):
            if covers(url):
                self._remove(row_id)
                yield

    def _remove(self, item_id: int) -> None:
        db, derived = self._db, Derived(self._db, self._bodies)
        for visit_id, body_id in db.run(
            "DELETE FROM storage_items WHERE id = ? RETURNING visit_id, body_id", (item_id,)
        ):
            for (page_id,) in db.run(
                "UPDATE visits SET storage_is_whole = 0 WHERE id = ? RETURNING page_id", (visit_id,)
            ):
                derived.body_used(page_id, body_id, -1)
        derived.apply()

    def _named(self, visit_id: int, items: Sequence[StorageItem]) -> list[StorageItem]:
        from revoir.model.redaction.detection.escapes import occurring  # Slow to import.

        names = occurring(list({item.name_in_script for item in items}), self._scripts(visit_id)) if items else set()
        return [item for item in items if item.name_in_script in names]

    def _scripts(self, visit_id: int) -> Iterator[bytes]:
        for body_id, _ in self._db.run(_SCRIPTS, (visit_id,)):
            with suppress(DamageError):
                yield self._bodies.read(body_id)

    def _visit(self, uid: bytes) -> Row | None:
        return self._db.row("SELECT id, page_id FROM visits WHERE uid = ? AND NOT is_imported", (uid,))

    def _digest(self, origin: str, item: StorageItem) -> bytes:
        return hmac.digest(self._key, f"{origin} {item.area} {item.text}".encode(), "sha256")[:16]

    @cached_property
    def _key(self) -> bytes:
        return bytes(self._db.value("SELECT value FROM meta WHERE name = 'digest_key'"))
