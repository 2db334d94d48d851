"""Purging: what may go, what its going would free, and deleting it. Pinned, tagged and noted pages never go."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from revoir.archive.archive import Archive
from revoir.archive.bodies.deltas import MAX_DELTAS, Deltas, encode
from revoir.archive.db.database import Database, run_to_end
from revoir.archive.fulltext.index import SearchIndex
from revoir.archive.read.exchanges import LOOSE
from revoir.archive.removal.delete import paced_batches, remove_exchanges, remove_visits
from revoir.archive.removal.scrub import release_space, sparing_room
from revoir.archive.statistics.space import used_bytes
from revoir.archive.statistics.sums import ALL_LOOSE, catch_up_sums
from revoir.model import limits
from revoir.model.errors import DamageError, UnwritableError
from revoir.model.moments import now
from revoir.model.packed import PackedList
from revoir.model.retention.purge import Candidate, Ranking, Weights
from revoir.model.text import counted, human_size

PROTECTED = "(SELECT page_id FROM pins UNION SELECT page_id FROM tags UNION SELECT page_id FROM notes)"
_IS_PROTECTED = """SELECT 1 FROM pins WHERE page_id = ?1 UNION ALL SELECT 1 FROM tags WHERE page_id = ?1
    UNION ALL SELECT 1 FROM notes WHERE page_id = ?1"""
_PAGES = f"SELECT 1, id, url, title, physical_size, last_visit, visits FROM pages WHERE id NOT IN {PROTECTED}"
_LOOSE_BY_URL = f"""
    SELECT 0, min(first), url, '', coalesce(sum(stored_size), 0), max(last), sum(times) FROM (
        SELECT url_id, body_id, min(id) AS first, max(seen) AS last, count(*) AS times
        FROM exchanges NOT INDEXED WHERE {ALL_LOOSE} GROUP BY url_id, body_id
    ) JOIN urls ON urls.id = url_id LEFT JOIN bodies ON bodies.id = body_id
    WHERE url NOT IN (SELECT url FROM pages WHERE id IN {PROTECTED}) GROUP BY url_id"""
_PAGES_FOR_ONE_PURGED = 100  # Below this share, the words of deleted texts wait for the index to merge by itself.
_OF_PAGE = "SELECT body_id FROM page_bodies WHERE page_id = ? ORDER BY body_id DESC"
_OF_URL = f"""SELECT DISTINCT body_id FROM exchanges INDEXED BY exchanges_by_time
    WHERE url_id = (SELECT url_id FROM exchanges WHERE id = ?) AND body_id IS NOT NULL AND {LOOSE} ORDER BY 1 DESC"""
_HOLDERS = f"""SELECT (SELECT count(*) FROM page_bodies WHERE body_id = ?1)
    + (SELECT count(DISTINCT url_id) FROM exchanges WHERE body_id = ?1 AND {LOOSE})"""
_COMPONENTS = "SELECT count(*) FROM visits JOIN components ON visit_id = visits.id WHERE page_id = ?"
_ALL_ROWS = f"""SELECT (SELECT count(*) FROM visits) + (SELECT count(*) FROM components)
    + (SELECT count(*) FROM exchanges WHERE {ALL_LOOSE})"""
_SCHEMA_BYTES = "SELECT count(*) * page_size FROM sqlite_schema, pragma_page_size WHERE rootpage > 0"
_LEAST_ROW_BYTES = 100  # In a small archive, all rows fit into the pages that the tables begin with.
_MOST_ROW_BYTES = 1000
_MOST_INDEX_FOR_A_BYTE = 10
_COMPRESSED_BYTES = 64 * limits.MIB


class Step(NamedTuple):
    """`freed` is in stored bytes of bodies, given that the steps before have been taken. The others are estimates."""

    candidate: Candidate
    freed: int
    rows: int
    index_entries: int

    @property
    def overhead(self) -> int:
        return self.rows + self.index_entries

    @property
    def room(self) -> int:
        """What it counts for towards an amount to free. Imported history, for one, has rows and no bodies."""
        return max(self.freed, self.rows)


@dataclass(frozen=True, slots=True)
class PurgePlan:
    """It is not exact if a body that stays is stored against one that goes, and so must be stored anew.

    `choice` says in words which pages were asked for, and `wanted` is the amount to free, if one was given.
    """

    steps: PackedList[Step]
    is_exact: bool
    choice: str = ""
    wanted: int | None = None

    @property
    def freed(self) -> int:
        return sum(step.freed for step in self.steps)

    @property
    def overhead(self) -> int:
        return sum(step.overhead for step in self.steps)

    @property
    def room(self) -> int:
        """The amount to free that gives just these steps."""
        return sum(step.room for step in self.steps)

    @property
    def amount(self) -> str:
        visits = sum(each.visits for each in self.candidates if each.is_page)
        bodies = ("" if self.is_exact else "about ") + human_size(self.freed)
        sizes = f"{bodies} of bodies and about {human_size(self.overhead)} of rows and index"
        return f"{counted(len(self.steps), 'URL')} ({counted(visits, 'visit')}, {sizes})"

    @property
    def candidates(self) -> Iterator[Candidate]:
        return (step.candidate for step in self.steps)

    def first_steps(self, count: int) -> list[Step]:
        return list(islice(self.steps, count))


def protected_bytes(archive: Archive) -> int:
    sql = f"""SELECT total(stored_size) FROM bodies
        WHERE id IN (SELECT body_id FROM page_bodies WHERE page_id IN {PROTECTED})"""
    return int(archive.database.value(sql))


def ranking(archive: Archive, weights: Weights, page_ids: Iterable[int] | None = None) -> Ranking:
    """Of those pages; or else of all pages, and of the exchanges that belong to no visit."""
    db = archive.database
    if page_ids is None:
        rows = chain(db.rows(_PAGES), db.rows(_LOOSE_BY_URL))
    else:
        rows = chain(db.rows(f"{_PAGES} AND id IN (SELECT value FROM json_each(?))", (json.dumps(list(page_ids)),)))
    return Ranking((Candidate(bool(is_page), *rest) for is_page, *rest in rows), weights, now())


def plan(archive: Archive, candidates: Iterable[Candidate], target: int | None = None) -> PurgePlan:
    """Takes them in order, until `target` bytes are freed."""
    return _plan(archive, candidates, math.inf if target is None else target, lambda step: step.room)


def plan_down_to(archive: Archive, candidates: Iterable[Candidate], size: int) -> PurgePlan:
    """Takes them in order, until the whole database, with its rows and index, would be about that size."""
    return _plan(archive, candidates, used_bytes(archive) - size, lambda step: step.freed + step.overhead)


def _plan(
    archive: Archive, candidates: Iterable[Candidate], wanted: float, measure: Callable[[Step], int]
) -> PurgePlan:
    ledger, steps = _Ledger(archive.database), PackedList[Step]()
    with archive.database.transaction(write=False):
        overhead = Overhead(archive.database, used_bytes(archive), archive.bodies.stored_bytes())
        for candidate in candidates:
            if wanted <= 0:
                break
            freed = ledger.release(candidate)
            steps.append(step := Step(candidate, freed, overhead.rows(candidate), overhead.index(freed)))
            wanted -= measure(step)
    return PurgePlan(steps, ledger.is_exact)


def purge(archive: Archive, candidates: Iterable[Candidate]) -> PackedList[Candidate]:
    return PackedList(purging(archive, candidates))


def purging(archive: Archive, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Yields those that went: one that was visited, pinned, tagged or noted since it was ranked stays."""
    purged = 0
    with sparing_room(archive):
        for candidate in candidates:
            if _delete(archive, candidate):
                purged += 1
                yield candidate
        release_space(archive)
    if purged and _is_index_worth_rewriting(archive, purged):
        # The indexer rebuilds a damaged index, and takes the words out once there is room.
        with suppress(DamageError, UnwritableError):
            run_to_end(SearchIndex(archive.database).scrubbing_steps())
        release_space(archive)
    catch_up_sums(archive)


def purge_down_to(archive: Archive, size: int, weights: Weights) -> PackedList[Candidate]:
    """In rounds: the index shrinks only at the end of each, so measuring alone would delete too much."""
    purged = PackedList[Candidate]()
    while used_bytes(archive) > size:
        planned = plan_down_to(archive, ranking(archive, weights), size).candidates
        if not (gone := purge(archive, (each for each in planned if used_bytes(archive) > size))):
            break
        purged.extend(gone)
    return purged


def _is_index_worth_rewriting(archive: Archive, purged: int) -> bool:
    return purged * _PAGES_FOR_ONE_PURGED >= int(archive.database.value("SELECT count(*) FROM pages"))


def delete_unless_protected(archive: Archive, page_id: int, visit_ids: Iterable[int]) -> bool:
    for batch in paced_batches(visit_ids):
        with archive.database.transaction():
            if archive.database.run(_IS_PROTECTED, (page_id,)):
                return False
            remove_visits(archive, batch)
    return True


class Overhead:
    """An estimate of rows and index entries, which for small pages outweigh the bodies.

    Each visit and exchange has an equal share. What is more than rows can take is the search index, and goes by bodies.
    """

    def __init__(self, database: Database, used: int, stored: int) -> None:
        self._db = database
        size, rows = max(used - stored - database.value(_SCHEMA_BYTES), 0), max(database.value(_ALL_ROWS), 1)
        index = min(max(size - rows * _MOST_ROW_BYTES, 0), stored * _MOST_INDEX_FOR_A_BYTE)
        self._for_a_row: float = (size - index) / rows
        self._for_a_byte: float = index / max(stored, 1)

    def rows(self, candidate: Candidate) -> int:
        components = self._db.value(_COMPONENTS, (candidate.id,)) if candidate.is_page else 0
        return max(round(self._for_a_row * (candidate.visits + components)), _LEAST_ROW_BYTES + len(candidate.url))

    def index(self, freed: int) -> int:
        return round(self._for_a_byte * max(freed, 0))


class _Stored(NamedTuple):
    size: int
    base_id: int | None


class _Ledger:
    """What deleting would free, worked out without deleting: a body goes with the last that holds it.

    It follows `Deltas.detach`, with its changes held in memory over what the database says.
    """

    def __init__(self, database: Database) -> None:
        self._db = database
        self._deltas = Deltas(database)
        self._holders: dict[int, int] = {}
        self._anew: dict[int, _Stored] = {}
        self._adopted: dict[int, set[int]] = {}
        self._budget = _COMPRESSED_BYTES

    @property
    def is_exact(self) -> bool:
        return not self._anew

    def release(self, candidate: Candidate) -> int:
        """The stored bytes that go with it, after all that was released before."""
        freed = 0
        for (body_id,) in self._db.run(_OF_PAGE if candidate.is_page else _OF_URL, (candidate.id,)):
            holders = (self._holders.get(body_id) or self._db.value(_HOLDERS, (body_id,))) - 1
            if holders:
                self._holders[body_id] = holders
            else:
                freed += self._delete(body_id)
        return freed

    def _delete(self, body_id: int) -> int:
        size, base_id = self._stored(body_id)
        freed, heir_id = size, base_id
        for delta_id in self._resting_on(body_id):
            if heir_id is not None and len(self._resting_on(heir_id)) >= MAX_DELTAS:
                heir_id = None
            before = self._stored(delta_id).size
            after = self._compressed_size(delta_id, heir_id) or (before if heir_id else max(before, size))
            self._anew[delta_id] = _Stored(after, heir_id)
            freed -= after - before
            if heir_id is None:
                heir_id = delta_id
            else:
                self._adopted.setdefault(heir_id, set()).add(delta_id)
        self._adopted.pop(body_id, None)
        if self._anew.pop(body_id, None) or base_id is not None:
            self._holders[body_id] = 0
        else:  # It rests on nothing, so `_resting_on` will never ask whether it has gone.
            self._holders.pop(body_id, None)
        return freed

    def _compressed_size(self, body_id: int, base_id: int | None) -> int | None:
        """None once enough has been compressed for one preview, or if the body cannot be read."""
        if self._budget <= 0:
            return None
        try:
            data, base = self._deltas.read(body_id), b"" if base_id is None else self._deltas.read(base_id)
        except DamageError:  # A damaged page must still be purgeable.
            return None
        self._budget -= len(data) + len(base)
        return len(encode(data, base))

    def _resting_on(self, base_id: int) -> list[int]:
        stored = {delta_id for (delta_id,) in self._db.run("SELECT id FROM bodies WHERE base_id = ?", (base_id,))}
        return sorted(each for each in stored | self._adopted.get(base_id, set()) if self._holders.get(each) != 0)

    def _stored(self, body_id: int) -> _Stored:
        sql = "SELECT stored_size, base_id FROM bodies WHERE id = ?"
        return self._anew.get(body_id) or _Stored(*self._db.run(sql, (body_id,))[0])


def _delete(archive: Archive, candidate: Candidate) -> bool:
    if not candidate.is_page:
        return _delete_loose(archive, candidate)
    sql = """SELECT visits.id FROM visits JOIN pages ON pages.id = page_id
        WHERE page_id = ? AND url = ? AND last_visit <= ? ORDER BY visits.id DESC"""
    visits = archive.database.run(sql, (candidate.id, candidate.url, candidate.last_visit))
    return bool(visits) and delete_unless_protected(archive, candidate.id, (visit_id for (visit_id,) in visits))


def _delete_loose(archive: Archive, candidate: Candidate) -> bool:
    db = archive.database
    sql = f"""SELECT id FROM exchanges
        WHERE url_id = (SELECT url_id FROM exchanges JOIN urls ON urls.id = url_id WHERE exchanges.id = ? AND url = ?)
        AND seen <= ? AND {LOOSE} ORDER BY id DESC"""
    exchange_ids = [each for (each,) in db.run(sql, (candidate.id, candidate.url, candidate.last_visit))]
    still_loose = f"SELECT id FROM exchanges WHERE id IN (SELECT value FROM json_each(?)) AND {LOOSE}"
    for batch in paced_batches(exchange_ids):
        with db.transaction():
            if db.run(_IS_PROTECTED, (db.value("SELECT id FROM pages WHERE url = ?", (candidate.url,)),)):
                return False
            remove_exchanges(archive, [exchange_id for (exchange_id,) in db.run(still_loose, (json.dumps(batch),))])
    return bool(exchange_ids)
