"""Sums for the statistics of space, kept without slowing the recorder.

`sums` always equals the total of `shares`, and `summed` the total of the exchanges up to its mark. A body's share is
out of date only in these cases:

- The body is in `share_queue`. Triggers put it there when something is changed or deleted.
- It is newer than `last_body`, and so has no share.
- An exchange newer than `last_exchange` was seen before its first use.
- A page of another site has begun to use it, and so that page is not `is_summed`.

A reader corrects the sums for those bodies, and writes nothing. Catching up only makes that quicker.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from revoir.archive.archive import Archive
from revoir.archive.db.database import CHOSEN, Bindings, Database, run_to_end
from revoir.archive.read.exchanges import LOOSE
from revoir.archive.statistics.activity import QUARTER
from revoir.model.errors import ArchiveBusyError, UnwritableError

# No site has a space in its name.
SHARED = "shared by sites"
_NO_PAGE = "of no page"

Amounts = Counter[tuple[str, str | int]]  # By the kind and key of the table `sums`.

_FIRST_EXCHANGE = "FROM exchanges WHERE body_id = bodies.id ORDER BY seen, kind LIMIT 1"
_FACTS = f"""SELECT id, size, stored_size, added,
    (SELECT iif(EXISTS (
            SELECT 1 FROM page_bodies AS later CROSS JOIN pages AS other ON other.id = later.page_id
            WHERE later.body_id = bodies.id AND later.page_id > pages.id AND other.site != pages.site
        ), '{SHARED}', site)
        FROM page_bodies CROSS JOIN pages ON pages.id = page_id WHERE body_id = bodies.id ORDER BY page_id LIMIT 1),
    (SELECT seen {_FIRST_EXCHANGE}), (SELECT kind {_FIRST_EXCHANGE}),
    EXISTS (SELECT 1 FROM renderings WHERE body_id = bodies.id)
        OR EXISTS (SELECT 1 FROM renderings WHERE thumbnail_id = bodies.id)
        OR EXISTS (SELECT 1 FROM later_renderings WHERE body_id = bodies.id)
        OR EXISTS (SELECT 1 FROM later_renderings WHERE thumbnail_id = bodies.id)
        OR EXISTS (SELECT 1 FROM storage_items WHERE body_id = bodies.id)
        OR EXISTS (SELECT 1 FROM dropped_text WHERE body_id = bodies.id)
    FROM bodies"""
_OTHER_USES = """SELECT taken, 'rendering' FROM renderings WHERE body_id = ?1
    UNION ALL SELECT taken, 'thumbnail' FROM renderings WHERE thumbnail_id = ?1
    UNION ALL SELECT made, 'rendering' FROM later_renderings WHERE body_id = ?1
    UNION ALL SELECT made, 'thumbnail' FROM later_renderings WHERE thumbnail_id = ?1
    UNION ALL SELECT until, 'storage' FROM storage_items WHERE body_id = ?1
    UNION ALL SELECT seen, 'dropped text' FROM dropped_text WHERE body_id = ?1"""
_EXCHANGES_AT_ONCE = 5000
_BODIES_AT_ONCE = 1000
_PAGES_AT_ONCE = 200
_WORTH_CATCHING_UP = 2000  # Rows. A reader allows for this many in some 10 ms.

_NEW_EXCHANGES = "exchanges.id > (SELECT last_exchange FROM summed)"
# The same exchanges as LOOSE picks, without reading them all.
ALL_LOOSE = f"""{LOOSE} AND exchanges.id IN (
    SELECT exchange_id FROM maybe_loose UNION ALL SELECT id FROM exchanges WHERE {_NEW_EXCHANGES} AND {LOOSE})"""
_NEW_BODIES = "SELECT id FROM bodies WHERE id > (SELECT last_body FROM summed)"
_USED_EARLIER = """SELECT body_id FROM exchanges NOT INDEXED CROSS JOIN shares USING (body_id)
    WHERE (type IS NULL OR (seen, kind) < (time, type))"""
_USED_ELSEWHERE = f"""SELECT body_id FROM pages CROSS JOIN page_bodies ON page_id = pages.id
    CROSS JOIN shares USING (body_id) WHERE shares.site NOT IN (pages.site, '{SHARED}')"""
_OUT_OF_DATE = f"""SELECT body_id FROM share_queue UNION ALL {_NEW_BODIES}
    UNION ALL {_USED_EARLIER} AND {_NEW_EXCHANGES} UNION ALL {_USED_ELSEWHERE} AND NOT is_summed"""
_EXCHANGE_TOTALS = """SELECT count(*), coalesce(sum(size), 0)
    FROM exchanges NOT INDEXED LEFT JOIN bodies ON bodies.id = body_id"""
_SUMS = "SELECT kind, key, amount FROM sums"
_BACKLOG = """SELECT coalesce((SELECT max(id) FROM exchanges), 0) - last_exchange
    + (SELECT count(*) FROM (SELECT 1 FROM share_queue LIMIT ?)) FROM summed"""


class Share(NamedTuple):
    """A body has the time and type of its first use. The time it was added would date all of an import to one day."""

    body_id: int
    site: str
    time: int
    type: str | None
    size: int
    stored_size: int
    other_uses: int

    def add_to(self, amounts: Amounts, sign: int = 1) -> None:
        stored_size = sign * self.stored_size
        amounts["total", "bodies"] += sign
        amounts["total", "distinct_bytes"] += sign * self.size
        amounts["total", "logical_bytes"] += sign * self.size * self.other_uses
        amounts["total", "stored_body_bytes"] += stored_size
        amounts["site", self.site] += stored_size
        amounts["type", self.type or "other"] += stored_size
        amounts["quarter", self.time - self.time % QUARTER] += stored_size


def current_sums(db: Database) -> Amounts:
    """Inside a transaction. No amount is 0."""
    amounts = _corrections(db)
    for kind, key, amount in db.rows(_SUMS):
        amounts[kind, key] += amount
    return _without_zeros(amounts)


def are_sums_right(db: Database) -> bool:
    """Inside a transaction. Reads every exchange and body."""
    kept = chain(_corrections(db).items(), (((kind, key), amount) for kind, key, amount in db.rows(_SUMS)))
    loose = [db.value(f"SELECT count(*) FROM exchanges WHERE {condition}") for condition in (LOOSE, ALL_LOOSE)]
    return _fingerprint(kept) == _fingerprint(_recounted(db)) and loose[0] == loose[1]


def _corrections(db: Database) -> Amounts:
    amounts = Amounts()
    _correct(db, amounts, (db.value(f"SELECT json_group_array(body_id) FROM ({_OUT_OF_DATE})"),))
    _add_exchanges(db, amounts, "SELECT exchanges, exchange_bytes FROM summed")
    _add_exchanges(db, amounts, f"{_EXCHANGE_TOTALS} WHERE {_NEW_EXCHANGES}")
    return amounts


def _recounted(db: Database) -> Iterator[tuple[object, int]]:
    """In parts, so a name may come more than once."""
    amounts = Amounts()
    _add_exchanges(db, amounts, _EXCHANGE_TOTALS)
    for share in _present_shares(db):
        share.add_to(amounts)
        if len(amounts) > _BODIES_AT_ONCE:
            yield from amounts.items()
            amounts.clear()
    yield from amounts.items()


def _fingerprint(amounts: Iterable[tuple[object, int]]) -> int:
    """The same however an amount is split, so sums are compared without holding one for each site and quarter."""
    return sum(hash(name) * amount for name, amount in amounts)


def is_worth_catching_up(db: Database) -> bool:
    return (db.value(_BACKLOG, (_WORTH_CATCHING_UP,)) or 0) >= _WORTH_CATCHING_UP


def catch_up_sums(archive: Archive) -> None:
    """For the end of a large job, which has succeeded even if the archive is now locked or full."""
    with suppress(ArchiveBusyError, UnwritableError):
        run_to_end(summing_if_worthwhile(archive))


def summing_if_worthwhile(archive: Archive) -> Iterator[None]:
    if is_worth_catching_up(archive.database):
        yield from summing_steps(archive.database)


def summing_steps(db: Database) -> Iterator[None]:
    """One short transaction to a step. What is recorded meanwhile may be left for the next run."""
    yield from _pass_exchanges(db)
    yield from _pass_pages(db)
    yield from _pass_bodies(db)
    yield from requeued_steps(db)


def requeued_steps(db: Database) -> Iterator[None]:
    """After these, the sums say nothing of what had been deleted."""
    sql = "SELECT body_id FROM share_queue WHERE body_id > ? ORDER BY body_id LIMIT ?"
    for chosen in _batches(db, sql, _BODIES_AT_ONCE):
        with db.transaction():
            _renew_shares(db, chosen)
        yield


def reset_sums(db: Database) -> None:
    with db.transaction():
        db.run("DELETE FROM sums; DELETE FROM shares; DELETE FROM share_queue; DELETE FROM maybe_loose")
        db.run("DELETE FROM summed; INSERT INTO summed DEFAULT VALUES")


def _present_shares(db: Database, condition: str = "1", bindings: Bindings = ()) -> Iterator[Share]:
    """Worked out from what is recorded, for the bodies that meet the condition."""
    for row in db.rows(f"{_FACTS} WHERE {condition}", bindings):
        body_id, size, stored_size, added, site, seen, kind, has_other_uses = row
        others = db.run(_OTHER_USES, (body_id,)) if has_other_uses else []
        time, kind = min([*others, (seen, kind)] if kind else others, default=(added, None))
        yield Share(body_id, _NO_PAGE if site is None else site, time, kind, size, stored_size, len(others))


def _pass_exchanges(db: Database) -> Iterator[None]:
    within = f"{_NEW_EXCHANGES} AND exchanges.id <= ?1"
    for last in _marks(db, "exchanges", "last_exchange", _EXCHANGES_AT_ONCE):
        with db.transaction():
            db.run(f"INSERT OR IGNORE INTO share_queue {_USED_EARLIER} AND {within}", (last,))
            db.run(f"INSERT OR IGNORE INTO maybe_loose SELECT id FROM exchanges WHERE {within} AND {LOOSE}", (last,))
            [added] = db.run(f"{_EXCHANGE_TOTALS} WHERE {within}", (last,))
            sql = """UPDATE summed SET last_exchange = max(last_exchange, ?),
                exchanges = exchanges + ?, exchange_bytes = exchange_bytes + ?"""
            db.run(sql, (last, *added))
        yield


def _pass_pages(db: Database) -> Iterator[None]:
    for chosen in _batches(
        db, "SELECT id FROM pages WHERE id > ? AND NOT is_summed ORDER BY id LIMIT ?", _PAGES_AT_ONCE
    ):
        with db.transaction():
            db.run(f"INSERT OR IGNORE INTO share_queue {_USED_ELSEWHERE} AND pages.id {CHOSEN}", chosen)
            db.run(f"UPDATE pages SET is_summed = 1 WHERE id {CHOSEN}", chosen)
        yield


def _pass_bodies(db: Database) -> Iterator[None]:
    for last in _marks(db, "bodies", "last_body", _BODIES_AT_ONCE):
        with db.transaction():
            _renew_shares(db, (json.dumps([row[0] for row in db.run(f"{_NEW_BODIES} AND id <= ?", (last,))]),))
            db.run("UPDATE summed SET last_body = max(last_body, ?)", (last,))
        yield


def _marks(db: Database, table: str, mark: str, size: int) -> Iterator[int]:
    """The ids to move a mark to, in steps of that many rows, as far as the table now goes."""
    end = db.value(f"SELECT max(id) FROM {table}")
    sql = f"""SELECT max(id) FROM (
        SELECT id FROM {table} WHERE id > (SELECT {mark} FROM summed) AND id <= ? ORDER BY id LIMIT ?)"""
    while last := db.value(sql, (end, size)):
        yield last


def _batches(db: Database, sql: str, size: int) -> Iterator[tuple[str]]:
    after = 0
    while ids := [row[0] for row in db.run(sql, (after, size))]:
        yield (json.dumps(ids),)
        after = ids[-1]


def _renew_shares(db: Database, chosen: tuple[str]) -> None:
    changes = Amounts()
    for row in db.run(f"DELETE FROM shares WHERE body_id {CHOSEN} RETURNING *", chosen):
        Share(*row).add_to(changes, -1)
    for share in list(_present_shares(db, f"id {CHOSEN}", chosen)):
        share.add_to(changes)
        db.run("INSERT INTO shares VALUES (?, ?, ?, ?, ?, ?, ?)", share)
    sql = "INSERT INTO sums VALUES (?, ?, ?3) ON CONFLICT DO UPDATE SET amount = amount + ?3 RETURNING amount"
    for name, change in changes.items():
        if change and not db.value(sql, (*name, change)):
            db.run("DELETE FROM sums WHERE kind = ? AND key = ?", name)
    db.run(f"DELETE FROM share_queue WHERE body_id {CHOSEN}", chosen)


def _correct(db: Database, amounts: Amounts, chosen: tuple[str]) -> None:
    for row in db.rows(f"SELECT * FROM shares WHERE body_id {CHOSEN}", chosen):
        Share(*row).add_to(amounts, -1)
    for share in _present_shares(db, f"id {CHOSEN}", chosen):
        share.add_to(amounts)


def _add_exchanges(db: Database, amounts: Amounts, sql: str) -> None:
    for count, size in db.run(sql):
        amounts["total", "exchanges"] += count
        amounts["total", "logical_bytes"] += size


def _without_zeros(amounts: Amounts) -> Amounts:
    for name in [name for name, amount in amounts.items() if not amount]:
        del amounts[name]
    return amounts
