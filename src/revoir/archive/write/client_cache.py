"""Allowing for the cache of a proxy's client, which decides what the proxy is asked for.

A visit through the proxy is compared with earlier ones that had the same source. A component that it did not ask
for is carried over; one that only it asked for, though it had not changed, is an extra. So the cache alone never makes
a version. This runs whenever the visit gains a part, and the result does not depend on their order.
"""

from typing import NamedTuple

from revoir.archive.db.database import Database
from revoir.model.addresses.volatile import stable_key
from revoir.model.values import Kind

_VISITS_COMPARED = 50
_VERSIONS_COMPARED = 4
_CARRIED = 500
_REVISIT = """SELECT page_id, started FROM visits AS this WHERE id = ? AND via = 'proxy'
    AND EXISTS (SELECT 1 FROM visits WHERE page_id = this.page_id AND started < this.started)"""
_EARLIER = """
    SELECT earlier.id, earlier.started, earlier.version_id
    FROM visits AS this JOIN exchanges AS source ON source.id = this.source_id
    JOIN (SELECT * FROM visits WHERE page_id = :page AND started < :started ORDER BY started DESC LIMIT :limit) earlier
    JOIN exchanges AS earlier_source ON earlier_source.id = earlier.source_id
    WHERE this.id = :visit AND earlier.via = 'proxy' AND earlier_source.body_id = source.body_id
    ORDER BY earlier.started DESC
"""
_COLUMNS = "exchanges.id, exchanges.url_id, url, kind, method, status, body_id, seen"
_COMPONENTS = f"""
    SELECT {_COLUMNS} FROM components JOIN exchanges ON exchanges.id = exchange_id
    JOIN urls ON urls.id = components.url_id WHERE visit_id = ? AND role = 'component' ORDER BY seen DESC
"""
_AS_OF = f"""
    SELECT {_COLUMNS} FROM exchanges INDEXED BY exchanges_by_time JOIN urls ON urls.id = url_id
    WHERE url_id = ? AND seen < ? AND method = 'GET' AND kind = ? AND status = 200 AND error IS NULL
    ORDER BY seen DESC LIMIT 1
"""


class _Component(NamedTuple):
    id: int
    url_id: int
    url: str
    kind: str
    method: str
    status: int | None
    body_id: int | None
    seen: int

    @property
    def name(self) -> tuple[str, str]:
        return self.method, stable_key(self.url, Kind(self.kind))


def allow_for_cache(database: Database, visit_id: int) -> list[tuple[int | None, int]]:
    """Returns the bodies that the visit now uses once more (1) or once less (-1)."""
    if not (visit := database.row(_REVISIT, (visit_id,))):
        return []
    page_id, started = visit
    rows = database.run(_EARLIER, {"visit": visit_id, "page": page_id, "started": started, "limit": _VISITS_COMPARED})
    if not rows:
        return []
    latest_of_version = {version_id: earlier_id for earlier_id, _, version_id in reversed(rows)}
    compared = [earlier_id for earlier_id, _, version_id in rows if latest_of_version[version_id] == earlier_id]
    versions = [_components(database, earlier_id) for earlier_id in compared[:_VERSIONS_COMPARED]]
    present = _components(database, visit_id)
    asked = [one for one in present if one.seen >= started]
    asked = _demote_unchanged(database, visit_id, asked, versions[0], since=rows[0][1])
    fillings = []
    for version in versions:
        fillings.append(filling := _not_asked(database, version, asked, started))
        if _content(asked + filling) == _content(version):
            break
    else:
        filling = fillings[0]
    return _carry(database, visit_id, {one for one in present if one.seen < started}, set(filling))


def _components(database: Database, visit_id: int) -> list[_Component]:
    return [_Component(*row) for row in database.run(_COMPONENTS, (visit_id,))]


def _content(components: list[_Component]) -> set[object]:
    return {(one.name, one.status, one.body_id) for one in components}


def _as_of(database: Database, component: _Component, time: int) -> _Component | None:
    row = database.row(_AS_OF, (component.url_id, time, component.kind)) if component.method == "GET" else None
    return _Component(*row) if row else None


def _demote_unchanged(
    database: Database, visit_id: int, asked: list[_Component], before: list[_Component], since: int
) -> list[_Component]:
    """The earlier visit took these from the client's cache."""
    names, kept = {one.name for one in before}, []
    for one in asked:
        then = None if one.name in names else _as_of(database, one, since)
        if then and (then.status, then.body_id) == (one.status, one.body_id):
            sql = "UPDATE components SET role = 'extra' WHERE visit_id = ? AND url_id = ? AND exchange_id = ?"
            database.run(sql, (visit_id, one.url_id, one.id))
        else:
            kept.append(one)
    return kept


def _not_asked(database: Database, before: list[_Component], asked: list[_Component], time: int) -> list[_Component]:
    """Each as the cache would hold it: another page may have fetched a newer one since."""
    names = {one.name for one in asked}
    missing = [one for one in before if one.name not in names and one.seen < time][:_CARRIED]
    latest = ((one, None if one.kind == Kind.API else _as_of(database, one, time)) for one in missing)
    return [newer if newer and newer.seen > one.seen else one for one, newer in latest]


def _carry(
    database: Database, visit_id: int, carried: set[_Component], wanted: set[_Component]
) -> list[tuple[int | None, int]]:
    uses = []
    for one in carried - wanted:
        sql = "DELETE FROM components WHERE visit_id = ? AND url_id = ? AND exchange_id = ?"
        database.run(sql, (visit_id, one.url_id, one.id))
        uses.append((one.body_id, -1))
    for one in wanted - carried:
        sql = "INSERT OR IGNORE INTO components VALUES (?, ?, ?, 'component')"
        if database.change(sql, (visit_id, one.url_id, one.id)):
            uses.append((one.body_id, 1))
    return uses
