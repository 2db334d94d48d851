"""What is stored, in order: the times of one URL, and the URLs and exchanges in a range of look-up keys.

Long results are read in batches, each a query of its own. So an iterator may move between threads, and a reader that
stalls holds no transaction open.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from revoir.archive.db.database import Database, Row
from revoir.archive.read.exchanges import COLUMNS, IS_GOOD, JOINS, LOOSE, exchange_from
from revoir.model import limits
from revoir.model.addresses.urls import KeyRange, lookup_key
from revoir.model.gaps import WHOLE_IN_OTHER_BYTES, Cause
from revoir.model.moments import END, SECOND, Clock, Moment
from revoir.model.stored import Memento, StoredExchange

_FIRST_BATCH, _LARGEST_BATCH = 8, 2048

_WHOLE = ", ".join(f"'{cause}'" for cause in (Cause.POSSIBLY_CUT, *WHOLE_IN_OTHER_BYTES))
# What a plain GET can be answered with.
_IS_ANSWER = f"""method = 'GET' AND request_digest IS NULL AND exchanges.status IS NOT NULL
    AND (exchanges.error IS NULL OR (body_id IS NOT NULL AND (exchanges.status = 206 OR kind = 'media'
        OR exchanges.error IN ({_WHOLE}))))"""
_SHOWS_FAILURES = f"""(:with_failures OR NOT EXISTS (SELECT 1 FROM pages WHERE key = :key AND versions > 0)
    AND NOT EXISTS (SELECT 1 FROM urls CROSS JOIN exchanges ON url_id = urls.id
        WHERE key = :key AND method = 'GET' AND exchanges.status < 300 AND {IS_GOOD}))"""


@dataclass(frozen=True, slots=True)
class UrlSummary:
    url: str
    times: int
    first: int
    last: int


@dataclass(frozen=True, slots=True)
class IndexEntry:
    """An exchange with its place in the index."""

    key: str
    time: int
    exchange: StoredExchange

    @property
    def position(self) -> "Position":
        return self.key, self.time, self.exchange.id


Position = tuple[str, int, int]


def _mementos_sql(clock: Clock) -> str:
    """Another spelling's redirects are left out, since they lead to this one."""
    visit_time = "visits.started" if clock is Clock.SEEN else "source.published"
    return f"""SELECT {visit_time} AS time, pages.url, source.status, size, visits.id AS visit, version_id,
            visits.title, visits.started AS seen
        FROM pages CROSS JOIN visits ON page_id = pages.id CROSS JOIN exchanges AS source ON source.id = source_id
        LEFT JOIN bodies ON bodies.id = body_id
        WHERE key = :key AND source.status IS NOT NULL AND {visit_time} BETWEEN :since AND :until
            AND (version_id NOT NULL OR {_SHOWS_FAILURES})
        UNION ALL SELECT {clock}, url, status, (SELECT size FROM bodies WHERE id = body_id), NULL, NULL, '', seen
        FROM urls CROSS JOIN exchanges ON url_id = urls.id
        WHERE key = :key AND {clock} BETWEEN :since AND :until AND {_IS_ANSWER}
            AND (url = :url OR status NOT BETWEEN 300 AND 399)
            AND ({IS_GOOD} AND NOT (status >= 300 AND kind = 'document' AND {LOOSE}) OR {_SHOWS_FAILURES})
            AND NOT EXISTS (SELECT 1 FROM visits CROSS JOIN pages ON pages.id = page_id
                WHERE source_id = exchanges.id AND pages.key = :key)"""


# The state that a page opened with is the memento of its visit.
_STATES = f"""SELECT taken, pages.url, coalesce(source.status, 200), NULL, visits.id, version_id, visits.title, taken
    FROM pages CROSS JOIN visits ON page_id = pages.id CROSS JOIN renderings ON visit_id = visits.id
    LEFT JOIN exchanges AS source ON source.id = source_id
    WHERE key = :key AND taken BETWEEN :since AND :until AND (taken > started + {limits.LOADING_SECONDS * SECOND}
        OR taken > (SELECT min(taken) FROM renderings WHERE visit_id = visits.id))
        AND (version_id NOT NULL OR {_SHOWS_FAILURES})"""


def _batch_sizes() -> Iterator[int]:
    size = _FIRST_BATCH
    while True:
        yield size
        size = min(4 * size, _LARGEST_BATCH)


class Index:
    def __init__(self, database: Database) -> None:
        self._db = database

    def mementos(
        self,
        url: str,
        within: Moment,
        *,
        descending: bool = False,
        with_states: bool = False,
        with_failures: bool = True,
    ) -> Iterator[Memento]:
        """Of all the URL's spellings. Of those that share a time, only the one seen last can be asked for.

        Without `with_failures`, errors and walls are left out of a URL that has a good copy.
        """
        order = ("time DESC" if descending else "time") + ("" if within.clock is Clock.SEEN else ", seen DESC")
        states = f"UNION ALL {_STATES}" if with_states and within.clock is Clock.SEEN else ""
        sql = f"{_mementos_sql(within.clock)} {states} ORDER BY {order} LIMIT :size"
        bindings = {"key": lookup_key(url), "url": url, "since": within.since, "until": within.until}
        bindings["with_failures"] = with_failures
        for size in _batch_sizes():
            rows = self._db.run(sql, bindings | {"size": size})
            for _, at_one_time in groupby(rows, key=lambda row: row[0]):
                yield Memento(*next(at_one_time)[:-1])
            if len(rows) < size:
                return
            bindings |= {"until": rows[-1][0] - 1} if descending else {"since": rows[-1][0] + 1}

    def summary(self, url: str, within: Moment) -> UrlSummary | None:
        sql = f"SELECT count(DISTINCT time), min(time), max(time) FROM ({_mementos_sql(within.clock)})"
        bindings = {"key": lookup_key(url), "url": url, "since": within.since, "until": within.until}
        times, first, last = self._db.run(sql, bindings | {"with_failures": True})[0]
        return UrlSummary(url, times, first, last) if times else None

    def summaries(self, keys: KeyRange, within: Moment) -> Iterator[UrlSummary]:
        """One for each look-up key that has a memento, under the spelling of a page if there is one."""
        spelling = """SELECT url FROM (SELECT url, last_visit AS rank FROM pages WHERE key = :key
            UNION ALL SELECT url, NULL FROM urls WHERE key = :key) ORDER BY rank DESC, url DESC LIMIT 1"""
        for key, _ in groupby(heapq.merge(self._keys("urls", keys), self._keys("pages", keys))):
            url = self._db.value(spelling, {"key": key})
            if url and (summary := self.summary(url, within)):
                yield summary

    def entries(
        self, ranges: list[KeyRange], within: Moment, *, descending: bool = False, start: Position | None = None
    ) -> Iterator[IndexEntry]:
        """The answers to plain GETs, by look-up key and then time, from `start` on."""
        for low, high in reversed(ranges) if descending else ranges:
            if start:
                low, high = (low, min(high, start[0])) if descending else (max(low, start[0]), high)
            for key in self._keys("urls", (low, high), descending):
                resumed = start[1:] if start and start[0] == key else None
                url_ids = self._db.run("SELECT id FROM urls WHERE key = ?", (key,))
                lines = [self._time_line(url_id, within, descending, resumed) for (url_id,) in url_ids]
                for row in heapq.merge(*lines, key=lambda row: (row[-1], row[0]), reverse=descending):
                    yield IndexEntry(key, row[-1], exchange_from(row))

    def _keys(self, table: str, keys: KeyRange, descending: bool = False) -> Iterator[str]:
        sql = f"""SELECT DISTINCT key FROM {table} WHERE key BETWEEN :low AND :high AND key IS NOT :done
            ORDER BY key {"DESC" if descending else ""} LIMIT :size"""
        bindings = {"low": keys[0], "high": keys[1], "done": None}
        for size in _batch_sizes():
            found = [key for (key,) in self._db.run(sql, bindings | {"size": size})]
            yield from found
            if len(found) < size:
                return
            bindings |= {"high" if descending else "low": found[-1], "done": found[-1]}

    def _time_line(self, url_id: int, within: Moment, descending: bool, start: tuple[int, int] | None) -> Iterator[Row]:
        clock, (order, onward, step) = within.clock, ("DESC", "<=", -1) if descending else ("", ">=", 1)
        sql = f"""SELECT {COLUMNS}, {clock} FROM exchanges {JOINS} WHERE url_id = ? AND {clock} BETWEEN ? AND ?
            AND ({clock} != ? OR exchanges.id {onward} ?) AND {_IS_ANSWER}
            ORDER BY {clock} {order}, exchanges.id {order} LIMIT ?"""
        time, exchange_id = start or ((within.until, END) if descending else (within.since, 0))
        for size in _batch_sizes():
            span = (within.since, min(time, within.until)) if descending else (max(time, within.since), within.until)
            rows = self._db.run(sql, (url_id, *span, time, exchange_id, size))
            yield from rows
            if len(rows) < size:
                return
            time, exchange_id = rows[-1][-1], rows[-1][0] + step
