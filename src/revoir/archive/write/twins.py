"""Making one exchange of two that the extension and the proxy each recorded, and one visit of their two.

The extension knows what was a page, a route or a frame, what led to it, and what it showed. So its visits stay, and
hold the better copy of each exchange. The proxy's visit goes once its source turns out to be one of those.
"""

from typing import NamedTuple

from revoir.archive.archive import Archive
from revoir.archive.removal.delete import remove_unused_exchanges, remove_visits
from revoir.archive.write.writer import VisitRow, Writer
from revoir.model.gaps import lacks_content
from revoir.model.stored import StoredExchange
from revoir.model.values import Role
from revoir.model.versions import role_in_version

_AT = "SELECT id FROM exchanges INDEXED BY exchanges_by_time WHERE url_id = ? AND seen = ? ORDER BY id DESC"
_HOLDERS = "SELECT uid, role FROM components JOIN visits ON visits.id = visit_id WHERE exchange_id = ?"
# What it carried over from earlier visits was a guess at its client's cache.
_ASKED_FOR = """SELECT exchange_id FROM components JOIN exchanges ON exchanges.id = exchange_id
    JOIN visits ON visits.id = visit_id WHERE visit_id = ? AND (role = 'extra' OR seen >= started)"""


class Twin(NamedTuple):
    """One source's record of an exchange. `role` is the most that it can have in that visit."""

    seen: int
    visit_uid: bytes | None
    role: Role


class TwinWriter(Writer):
    def __init__(self, archive: Archive, writer: Writer) -> None:
        """Works in that writer's transaction."""
        super().__init__(writer._db, writer._bodies, writer._exchanges, writer._derived)
        self._archive = archive

    def unite(self, url: str, watched: Twin, relayed: Twin) -> bool:
        """`watched` is the extension's, and `relayed` the proxy's. Gives whether the proxy's visit has gone."""
        if not (heir := self._find_visit(watched.visit_uid)) or not watched.visit_uid:
            return False
        url_id = self._url_id(url)
        ours = next((one for one in self._exchanges.own(heir.id, url_id) if one.seen == watched.seen), None)
        others = (one for (one,) in self._db.run(_AT, (url_id, relayed.seen)) if ours and one != ours.id)
        if not ours or not (theirs := self._exchanges.get(next(others, 0))):
            return False
        holder = self._find_visit(relayed.visit_uid)
        is_same_visit = bool(holder and holder.source_id == theirs.id and relayed.role is Role.SOURCE)
        if holder and is_same_visit:
            for (exchange_id,) in self._db.run(_ASKED_FOR, (holder.id,)):
                if exchange_id != theirs.id:
                    self.adopt(watched.visit_uid, exchange_id, Role.EXTRA)
        elif holder and holder.source_id != theirs.id:
            self._unlink(holder, theirs)
        if _merit(theirs) >= _merit(ours):
            self._replace(url_id, ours, theirs, watched)
        if holder and is_same_visit:
            uids = (watched.visit_uid, relayed.visit_uid)
            self._db.run("UPDATE visits SET led_by = ?1 WHERE led_by = ?2 AND uid != ?1", uids)
            self._derived.apply()
            remove_visits(self._archive, [holder.id], leaves_traces=False)
        for body_id in remove_unused_exchanges(self._db, [ours.id, theirs.id]):
            self._derived.body_used(heir.page_id, body_id, 0)  # So that it goes if nothing uses it.
        return is_same_visit

    def _replace(self, url_id: int, old: StoredExchange, new: StoredExchange, watched: Twin) -> None:
        """Also in the routes that have inherited it. Over plain HTTP, the proxy could only guess its kind."""
        self._db.run("UPDATE exchanges SET kind = ?1 WHERE id = ?2 AND kind != ?1", (old.kind, new.id))
        for uid, role in self._db.run(_HOLDERS, (old.id,)):
            visit = self._find_visit(uid)
            assert visit
            self._unlink(visit, old)
            self._unlink(visit, new)
            role = role_in_version(new, watched.role if uid == watched.visit_uid and old.error else Role(role))
            self._link(visit, (url_id, new.id), role, new.body.id if new.body else None)

    def _unlink(self, visit: VisitRow, exchange: StoredExchange) -> None:
        if self._db.change("DELETE FROM components WHERE exchange_id = ? AND visit_id = ?", (exchange.id, visit.id)):
            self._derived.body_used(visit.page_id, exchange.body.id if exchange.body else None, -1)
            self._derived.version_changed(visit.id)


def _merit(exchange: StoredExchange) -> tuple[bool, ...]:
    """Each source has its own filter, and one may know a secret that the other does not."""
    has_body = exchange.body is not None
    return not lacks_content(exchange.error), has_body, exchange.redacted, not exchange.error, bool(exchange.status)
