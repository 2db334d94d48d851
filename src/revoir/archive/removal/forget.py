"""Forgetting: deleting, and then removing every trace.

What is to go is first written into `forget_queue`, so that it is finished after a crash. Each step may be repeated.
The entry names what is forgotten, so it is emptied before the tables are written anew, and removed last of all.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from revoir.archive.archive import Archive
from revoir.archive.bodies.packed_headers import pack, unpack
from revoir.archive.check import damaged_copies
from revoir.archive.db.database import CHOSEN, Database, run_to_end
from revoir.archive.removal.delete import (
    FROM_ANOTHER_TOOL,
    INDEXED_SECRETS,
    deletions_to_clean_up,
    in_batches,
    note_cleaned_up,
    paced_batches,
    remove_exchanges,
    remove_visits,
)
from revoir.archive.removal.forget_plan import Matches
from revoir.archive.removal.forget_spans import forget_span
from revoir.archive.removal.scrub import give_room_back, release_space, rewrite_tables, sparing_room
from revoir.archive.removal.tombstones import Span, Tombstones, burying
from revoir.archive.rule_history import RuleHistory
from revoir.archive.statistics.sums import requeued_steps
from revoir.model.addresses.scopes import Scope
from revoir.model.addresses.urls import absolute, is_origin_key, lookup_key, page_url, site_of, without_fragment
from revoir.model.errors import ArchiveBusyError, DamageError, UnwritableError
from revoir.model.http.headers import Headers, header
from revoir.model.moments import now
from revoir.model.retention.forgetting import ForgetTarget

_AT_ONCE = 100
_WAL_SECONDS = 30
_NEVER_RESTORE = f"""INSERT OR IGNORE INTO forgotten_visits
    SELECT uid FROM visits WHERE id {CHOSEN} AND NOT {FROM_ANOTHER_TOOL}"""
_UNUSED_PROVENANCES = "FROM provenances WHERE id NOT IN (SELECT provenance_id FROM visits)"
_GOING = f"""SELECT uid, url, started, max(started + visits.dwell_ms * 1000,
        coalesce((SELECT max(taken) FROM renderings WHERE visit_id = visits.id), started))
    FROM visits JOIN pages ON pages.id = page_id WHERE visits.id {CHOSEN}"""
_IsForgotten = Callable[[str], bool]

_EXCHANGES_AT_ONCE = 500
_NAMING = {"referer", "origin", "ping-from", "ping-to", "location", "content-location"}
_EXCHANGES = "SELECT exchanges.id, url, headers FROM exchanges JOIN urls ON urls.id = url_id"
_IS_FOLLOWED = """SELECT 1 FROM components AS redirect CROSS JOIN urls CROSS JOIN components AS next
    WHERE redirect.exchange_id = ? AND urls.key = ? AND next.visit_id = redirect.visit_id AND next.url_id = urls.id"""


def begin_forgetting(archive: Archive, plan: Matches) -> None:
    """The commit point: after this, it will be forgotten."""
    target, urls = plan.target, plan.whole_pages + plan.partial_pages
    span = Span(target.since, min(target.until, now()))
    job = {
        "visits": sorted(plan.visit_ids, reverse=True),  # Deltas before their bases.
        "spans": [(visit_id, *span) for visit_id in plan.open_visits],
        "exchanges": plan.exchange_ids,
        "is_timed": target.is_timed,
        "site": None if target.is_timed else target.site,
        "port": target.port,
        "keys": list({*map(lookup_key, urls), *target.keys}),
        "sites": list(set(map(site_of, urls))),
        "storage": (*span, _sites_with_storage(plan)),
    }
    db = archive.database
    run_to_end(db.short_transactions(_leaving_tombstones(db, plan, span)))
    with db.transaction():
        db.run("INSERT INTO forget_queue (job) VALUES (?)", (json.dumps(job),))
        sql = f"DELETE FROM forgotten_spans WHERE (SELECT id FROM visits WHERE uid = forgotten_spans.uid) {CHOSEN}"
        db.run(sql, (json.dumps(plan.visit_ids),))
        sql = f"INSERT OR IGNORE INTO forgotten_spans SELECT uid, ?2, ?3 FROM visits WHERE id {CHOSEN}"
        db.run(sql, (json.dumps(list(plan.open_visits)), *span))
        for name in plan.saved_filters:
            db.run("DELETE FROM saved_filters WHERE name = ?", (name,))


def _sites_with_storage(plan: Matches) -> list[str] | None:
    """None for all. A site's pages share its storage, so what one of them showed may be in any of it."""
    target = plan.target
    if target.is_timed and not (target.scope or target.keys):
        return None
    named = [target.scope.site] if target.scope else [site_of(target.url)] if target.url else []
    return list({*named, *map(site_of, plan.page_urls)})


def _leaving_tombstones(db: Database, plan: Matches, span: Span) -> Iterator[None]:
    """They come before the commit point, since there may be too many for one transaction, and they delete nothing."""
    tombstones, target, ends = Tombstones(db), plan.target, []
    for batch in in_batches(plan.visit_ids, _AT_ONCE):
        db.run(_NEVER_RESTORE, chosen := (json.dumps(batch),))
        for uid, url, started, ended in db.run(_GOING, chosen):
            tombstones.add_visit(uid, url, started)
            ends.append(ended)
        yield
    yield from map(tombstones.add_titles, in_batches([*plan.partial_pages, *plan.open_visits.values()], _AT_ONCE))
    if target != ForgetTarget():  # That stands for chosen visits.
        last_seen = span.until if target.is_timed else max(ends, default=span.until)
        yield from tombstones.adding_target(target, plan.whole_pages, last_seen)


def is_forgetting(archive: Archive) -> bool:
    return bool(archive.database.value("SELECT 1 FROM forget_queue LIMIT 1"))


def forgetting_state(archive: Archive) -> object:
    """Changes whenever something has been forgotten, for those who hold parts of the archive in memory."""
    sql = "SELECT seq, (SELECT count(*) FROM forget_queue) FROM sqlite_sequence WHERE name = 'forget_queue'"
    return archive.database.row(sql)


def discard_half_written(archive: Archive, before: int) -> None:
    """Nobody can tell whose they are. Only for when nobody is storing one."""
    archive.database.run("DELETE FROM bodies WHERE sha256 IS NULL AND added < ?", (before,))


def finish_forgetting(archive: Archive) -> None:
    run_to_end(forgetting_steps(archive))


def forgetting_steps(archive: Archive, *, wait: bool = True) -> Iterator[None]:
    """Without `wait`, leaves the work to another thread that is already at it."""
    lock = archive.database.write_lock.forgetting
    if is_forgetting(archive) and lock.acquire(blocking=wait):
        try:
            with archive.database.borrowing_room():
                yield from _steps(archive)
        finally:
            lock.release()


def _steps(archive: Archive) -> Iterator[None]:
    db = archive.database
    if not (jobs := db.run("SELECT id, job FROM forget_queue ORDER BY id")):
        return
    for job_id, job in jobs:
        if job:
            yield from _delete_even_if_full(archive, json.loads(job))
            db.run("UPDATE forget_queue SET job = NULL WHERE id = ?", (job_id,))
    if db.row(f"SELECT 1 {_UNUSED_PROVENANCES}"):  # It reads every visit, so seldom with the write lock.
        db.run(f"DELETE {_UNUSED_PROVENANCES}")
    try:
        yield from requeued_steps(db)
        yield from scrub_index(archive)
        yield from rewrite_tables(db)
    except UnwritableError:
        give_room_back(archive)
        raise UnwritableError(
            "it is deleted, but traces remain in the files, since the disk is too full to write the tables anew. "
            "Free more space, and run the same `revoir forget` again with --yes."
        ) from None
    if not release_space(archive, _WAL_SECONDS):
        raise ArchiveBusyError(
            "it is deleted, but traces remain in the files while another program is in a long read of the archive. "
            "When that has ended, run `revoir forget` again."
        )
    damaged_copies.remove(db.path)
    db.run("DELETE FROM forget_queue WHERE id <= ?", (jobs[-1][0],))


def _delete_even_if_full(archive: Archive, job: dict[str, Any]) -> Iterator[None]:
    """If there is no room to zero the pages that it frees, they are cut off the file."""
    try:
        yield from _delete(archive, job)
    except UnwritableError:
        give_room_back(archive)
        with sparing_room(archive):
            run_to_end(_delete(archive, job))
            release_space(archive)


def _delete(archive: Archive, job: dict[str, Any]) -> Iterator[None]:
    db = archive.database
    yield from db.short_transactions(_removing(archive, job["visits"]))
    if "storage" in job:  # One that was begun in format 3 has none.
        since, until, sites = job["storage"]
        scopes = [Scope(site) for site in sites or ()]
        in_storage = archive.starts.forgetting(
            since, until, lambda url: sites is None or any(scope.covers(url) for scope in scopes)
        )
        yield from db.short_transactions(in_storage)
    for visit_id, since, until in job.get("spans", ()):  # A job that was begun in format 2 has none.
        yield from forget_span(archive, visit_id, Span(since, until))
    yield from _bury_exchanges(archive, job["exchanges"])
    is_forgotten = _recogniser(archive, job)
    RuleHistory(archive).forget(is_forgotten)
    if not job["is_timed"]:
        yield from _remove_redirects(archive, is_forgotten)
    yield from _remove_headers(archive.database, is_forgotten)


def _removing(archive: Archive, visit_ids: list[int]) -> Iterator[None]:
    for batch in paced_batches(visit_ids):
        sql = f"SELECT DISTINCT exchange_id FROM components WHERE visit_id {CHOSEN}"
        with burying(archive.database, [one for (one,) in archive.database.run(sql, (json.dumps(batch),))]):
            remove_visits(archive, batch)
        yield


def _bury_exchanges(archive: Archive, exchange_ids: Iterable[int]) -> Iterator[None]:
    for batch in paced_batches(exchange_ids):
        with archive.database.transaction(), burying(archive.database, batch):
            remove_exchanges(archive, batch)
        yield


def _recogniser(archive: Archive, job: dict[str, Any]) -> _IsForgotten:
    keys, whole_site = set(job["keys"]), Scope(job["site"], job["port"]) if job["site"] else None
    sql = "SELECT 1 FROM pages WHERE site = ? LIMIT 1"
    emptied = {site for site in job["sites"] if not archive.database.value(sql, (site,))}

    @lru_cache(maxsize=1024)
    def is_forgotten(url: str) -> bool:
        key = lookup_key(page_url(url))
        # Between sites, a browser gives only the origin as the Referer.
        is_emptied_origin = is_origin_key(key) and site_of(url) in emptied
        return key in keys or is_emptied_origin or bool(whole_site and whole_site.covers(url))

    return is_forgotten


def scrub_index(archive: Archive) -> Iterator[None]:
    index, secrets = archive.search_index, deletions_to_clean_up(archive, INDEXED_SECRETS)
    try:
        yield from index.scrubbing_steps()
    except DamageError:
        index.reset()
    note_cleaned_up(archive, secrets, INDEXED_SECRETS)


def _remove_redirects(archive: Archive, is_forgotten: _IsForgotten) -> Iterator[None]:
    """Whole chains, from their start, so that what an interruption leaves still leads to the forgotten page."""
    db = archive.database
    leading_to: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for exchange_id, url, packed in db.rows(f"{_EXCHANGES} WHERE status BETWEEN 300 AND 399"):
        location = header(unpack(packed)[1], "location")
        if location and (end := absolute(url, location)) and not _is_followed(db, exchange_id, end):
            leading_to[without_fragment(end)].append((exchange_id, url))
    ends, exchange_ids = list(filter(is_forgotten, leading_to)), []
    while ends:
        for exchange_id, url in leading_to.pop(ends.pop(), []):
            exchange_ids.append(exchange_id)
            ends.append(url)
    yield from _bury_exchanges(archive, reversed(exchange_ids))


def _remove_headers(db: Database, is_forgotten: _IsForgotten) -> Iterator[None]:
    """Those by which other exchanges name a forgotten page."""
    after = 0
    while rows := db.run(
        f"{_EXCHANGES} WHERE exchanges.id > ? ORDER BY exchanges.id LIMIT ?", (after, _EXCHANGES_AT_ONCE)
    ):
        after, changes = rows[-1][0], []
        for exchange_id, url, packed in rows:
            before = unpack(packed)
            request, response = (_cleaned(db, exchange_id, url, headers, is_forgotten) for headers in before)
            if (request, response) != before:
                changes.append((pack(request, response), exchange_id))
        if changes:
            with db.transaction():
                for change in changes:
                    db.run("UPDATE exchanges SET headers = ? WHERE id = ?", change)
                    db.run("UPDATE captures SET referrer = NULL, redirects_to = NULL WHERE exchange_id = ?", change[1:])
            yield


def _cleaned(db: Database, exchange_id: int, url: str, headers: Headers, is_forgotten: _IsForgotten) -> Headers:
    def names_it(name: str, value: str) -> bool:
        if name not in _NAMING or not (named := absolute(url, value)) or not is_forgotten(named):
            return False
        return name != "location" or not _is_followed(db, exchange_id, named)

    return tuple((name, value) for name, value in headers if not names_it(name.lower(), value))


def _is_followed(db: Database, exchange_id: int, end: str) -> bool:
    """Whether a visit that stays reached one of its own components by this redirect."""
    return bool(db.value(f"{_IS_FOLLOWED} LIMIT 1", (exchange_id, lookup_key(without_fragment(end)))))
