"""The CDX API: select, filter, collapse, order and cut, in that order, as a stream."""

import heapq
import json
from base64 import b32encode
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from urllib.parse import quote

from revoir.archive.archive import Archive
from revoir.archive.read.stored_urls import stored_urls
from revoir.archive.read.url_index import IndexEntry, Position
from revoir.model import limits
from revoir.model.addresses.keys import key_ranges, surt
from revoir.model.errors import LimitError
from revoir.model.moments import SECOND, stamp
from revoir.replay.cdx_query import FIELDS, CdxQuery, Collapse, Line, resume_key
from revoir.replay.resolver import Resolver

_Found = tuple[Position, Line]
_VISIBLE = "".join(map(chr, range(0x21, 0x7F)))


def cdx_answer(resolver: Resolver, query: CdxQuery) -> Iterator[str]:
    """In pieces. It raises for a query over a limit before it gives any."""
    rows = _rows(query, _ordered(resolver.archive, query) if query.page == 0 else iter(()))
    return _as_json(query.fields, rows) if query.as_json else (" ".join(row) + "\n" for row in rows)


def _line(entry: IndexEntry) -> Line:
    exchange, body = entry.exchange, entry.exchange.body
    values = (
        surt(exchange.url),
        stamp(entry.time),
        quote(exchange.url, _VISIBLE),
        quote(exchange.media_type, _VISIBLE, errors="replace") or "unk",
        str(exchange.status),
        b32encode(body.sha256).decode().rstrip("=") if body else "-",
        str(body.size) if body else "-",
    )
    return dict(zip(FIELDS, values, strict=True))


def _selected(archive: Archive, query: CdxQuery) -> Iterator[_Found]:
    ranges = key_ranges(stored_urls(archive, query.url)[0], query.extent)
    start = query.start if query.closest is None else None
    entries = archive.index.entries(ranges, query.within, descending=query.descending, start=start)
    lines = ((entry.position, _line(entry)) for entry in entries)
    found = (one for one in lines if all(test.admits(one[1]) for test in query.filters))
    return _collapsed(found, query.collapses) if query.collapses else found


def _collapsed(found: Iterator[_Found], collapses: list[Collapse]) -> Iterator[_Found]:
    """Drops a line that agrees with the last one kept in any of the fields, so that a resumed answer does the same."""
    kept: list[str] = []
    for position, line in found:
        values = [line[collapse.field][: collapse.length] for collapse in collapses]
        if not any(value == before for value, before in zip(values, kept, strict=False)):
            kept = values
            yield position, line


def _ordered(archive: Archive, query: CdxQuery) -> Iterator[_Found]:
    """Only `closest` and a negative limit hold lines in memory."""
    last = min(-query.limit, limits.CDX_HELD_LINES + 1) if query.limit and query.limit < 0 else 0
    if last and query.closest is None and not (query.collapses or query.offset or query.start):
        backwards = _selected(archive, replace(query, descending=not query.descending))
        found: Iterator[_Found] = reversed(list(islice(backwards, last)))
    else:
        found = _selected(archive, query)
    if query.closest is not None:
        found = iter(_by_closeness(query, query.closest, found))
    found = islice(found, query.offset, None)
    if last:
        held = deque(found, maxlen=last)
        _check_held(len(held))
        return iter(held)
    return found


def _by_closeness(query: CdxQuery, time: int, found: Iterator[_Found]) -> list[_Found]:
    def rank(position: Position) -> tuple[int, Position]:
        return abs(position[1] // SECOND - time // SECOND), position

    remaining = (one for one in found if query.start is None or rank(one[0]) >= rank(query.start))
    most = limits.CDX_HELD_LINES + 1
    wanted = query.offset + query.limit + 1 if query.limit and query.limit > 0 else most
    nearest = heapq.nsmallest(min(wanted, most), remaining, key=lambda one: rank(one[0]))
    _check_held(len(nearest))
    return nearest


def _check_held(lines: int) -> None:
    if lines > limits.CDX_HELD_LINES:
        raise LimitError(
            f"“closest” and a negative “limit” take at most {limits.CDX_HELD_LINES:,} lines. Ask for fewer."
        )


def _rows(query: CdxQuery, found: Iterator[_Found]) -> Iterator[list[str]]:
    """If lines remain past the limit, an empty row and the resume key come last."""
    for _, line in islice(found, query.limit and abs(query.limit)):
        yield [line[field] for field in query.fields]
    if query.shows_resume_key and (following := next(found, None)):
        yield []
        yield [resume_key(following[0])]


def _as_json(fields: list[str], rows: Iterator[list[str]]) -> Iterator[str]:
    """An empty answer has no header row."""
    yield "["
    for number, row in enumerate(rows):
        yield f"{'' if number else json.dumps(fields)},\n{json.dumps(row)}"
    yield "]\n"
