"""The CDX API: select, filter, collapse, order and cut, in that order, as a stream.

Its parameters are in the Wayback Machine's dialect. Whatever cannot be honoured is refused.
"""

import heapq
import json
import re
from base64 import b32encode, urlsafe_b64decode, urlsafe_b64encode
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any
from urllib.parse import quote

import re2

from revoir.archive.archive import Archive
from revoir.archive.read.stored_urls import stored_urls
from revoir.archive.read.url_index import IndexEntry, Position
from revoir.model import limits
from revoir.model.addresses.urls import UrlExtent, key_ranges, surt, typed_url, without_fragment
from revoir.model.errors import BadInputError, LimitError
from revoir.model.moments import BEGINNING, END, SECOND, Clock, Moment, stamp
from revoir.model.moments.parsing import parse_period
from revoir.replay.resolver import Resolver

_FIELDS = ("urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length")
Line = Mapping[str, str]

_WITHOUT_EFFECT = ("fastLatest", "gzip", "pageSize", "resolveRevisits")
_SINGLE = (
    *("url", "matchType", "from", "to", "clock", "fl", "output", "sort", "closest", "limit", "offset"),
    *("showResumeKey", "resumeKey", "page", "showNumPages", *_WITHOUT_EFFECT),
)
_REPEATED = re.compile(r"(filter|collapse)\d*")  # Some clients number them.

_Found = tuple[Position, Line]
_VISIBLE = "".join(map(chr, range(0x21, 0x7F)))


@dataclass(frozen=True, slots=True)
class Filter:
    field: str | None
    pattern: Any
    is_negated: bool

    def admits(self, line: Line) -> bool:
        text = line[self.field] if self.field else " ".join(line.values())
        return bool(self.pattern.fullmatch(text)) != self.is_negated


@dataclass(frozen=True, slots=True)
class Collapse:
    field: str
    length: int | None


@dataclass(frozen=True, slots=True)
class CdxQuery:
    url: str
    extent: UrlExtent
    within: Moment
    filters: list[Filter]
    collapses: list[Collapse]
    fields: list[str]
    as_json: bool
    descending: bool
    closest: int | None
    limit: int | None
    offset: int
    shows_resume_key: bool
    start: Position | None
    page: int
    shows_page_count: bool


def parse_query(pairs: Iterable[tuple[str, str]], default_clock: Clock) -> CdxQuery:
    given, filters, collapses = _sorted_out(pairs)
    url, extent = _url_and_extent(given)
    sort = _choice(given, "sort", ("default", "reverse", "closest"))
    if sort == "closest" and "closest" not in given:
        raise BadInputError("“sort=closest” needs a time in “closest”.")
    return CdxQuery(
        url,
        extent,
        _within(given, Clock(_choice(given, "clock", (default_clock, *Clock)))),
        [_filter(text) for text in filters],
        [_collapse(text) for text in collapses],
        [_field(name, "fl") for name in given["fl"].split(",")] if "fl" in given else list(_FIELDS),
        as_json=_choice(given, "output", ("text", "json", "txt", "cdx")) == "json",
        descending=sort == "reverse",
        closest=_period(given, "closest")[0] if "closest" in given else None,
        limit=_number(given, "limit", signed=True) or None,
        offset=0 if "resumeKey" in given else _number(given, "offset"),  # Clients repeat it with each resume key.
        shows_resume_key=_choice(given, "showResumeKey", ("false", "true")) == "true",
        start=_position(given["resumeKey"]) if "resumeKey" in given else None,
        page=_number(given, "page"),
        shows_page_count=_choice(given, "showNumPages", ("false", "true")) == "true",
    )


def resume_key(position: Position) -> str:
    return urlsafe_b64encode(json.dumps(position).encode()).decode().rstrip("=")


def _position(text: str) -> Position:
    with suppress(ValueError, RecursionError):
        match json.loads(urlsafe_b64decode(f"{text}==")):
            case [str(key), int(time), int(number)] if max(abs(time), abs(number)) < END:
                return key.encode().decode(), time, number  # Encoding refuses lone surrogates.
    raise BadInputError("“resumeKey” must be the key that ended the previous answer.")


def _sorted_out(pairs: Iterable[tuple[str, str]]) -> tuple[dict[str, str], list[str], list[str]]:
    given: dict[str, str] = {}
    repeated: dict[str, list[str]] = {"filter": [], "collapse": []}
    for name, value in pairs:
        if not value:
            continue
        if found := _REPEATED.fullmatch(name):
            repeated[found[1]].append(value)
        elif name not in _SINGLE:
            raise BadInputError(f"{name!r} is no CDX parameter. They are {', '.join((*_SINGLE, *repeated))}.")
        elif given.setdefault(name, value) != value:
            raise BadInputError(f"“{name}” is given twice.")
    if max(map(len, repeated.values())) > limits.CDX_FILTERS:
        raise LimitError(f"A query has at most {limits.CDX_FILTERS} of “filter” and of “collapse”.")
    return given, repeated["filter"], repeated["collapse"]


def _url_and_extent(given: dict[str, str]) -> tuple[str, UrlExtent]:
    if "url" not in given:
        raise BadInputError("“url” is required, as in ?url=example.org/*")
    text, implied = given["url"], UrlExtent.EXACT
    if domain := re.fullmatch(r"(?:https?://)?\*\.(.+?)\*?", text):
        text, implied = domain[1], UrlExtent.DOMAIN
    elif text.endswith("*") and given.get("matchType") != UrlExtent.EXACT:
        text, implied = text.removesuffix("*"), UrlExtent.PREFIX
    return without_fragment(typed_url(text)), UrlExtent(_choice(given, "matchType", (implied, *UrlExtent)))


def _choice(given: dict[str, str], name: str, choices: Sequence[str]) -> str:
    """The first choice is the default."""
    value = given.get(name, choices[0]).lower()
    if value not in choices:
        raise BadInputError(f"“{name}” must be one of {', '.join(dict.fromkeys(choices))}.")
    return value


def _number(given: dict[str, str], name: str, *, signed: bool = False) -> int:
    if not re.fullmatch(r"-?\d{1,15}" if signed else r"\d{1,15}", given.get(name, "0"), re.ASCII):
        raise BadInputError(f"“{name}” must be a whole number{'' if signed else ', 0 or more'}.")
    return int(given.get(name, "0"))


def _period(given: dict[str, str], name: str) -> tuple[int, int]:
    try:
        return parse_period(given[name])
    except BadInputError as error:
        raise BadInputError(f"“{name}”: {error}") from None


def _within(given: dict[str, str], clock: Clock) -> Moment:
    since = _period(given, "from")[0] if "from" in given else BEGINNING
    until = _period(given, "to")[1] if "to" in given else END
    if since > until:
        raise BadInputError("“to” is before “from”.")
    return Moment(until, since, clock)


def _field(name: str, parameter: str) -> str:
    if name not in _FIELDS:
        raise BadInputError(f"“{parameter}” names {name!r}, but the fields are {', '.join(_FIELDS)}.")
    return name


def _filter(text: str) -> Filter:
    """RE2 matches in linear time, so no pattern can hang the manager."""
    if len(text) > limits.CDX_FILTER_CHARACTERS:
        raise LimitError(f"A filter has at most {limits.CDX_FILTER_CHARACTERS:,} characters.")
    source = text.removeprefix("!")
    named = re.fullmatch(r"(~?\w+):(.*)", source, re.S)
    field, source = (_field(named[1], "filter"), named[2]) if named else (None, source)
    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, limits.MIB
    try:
        return Filter(field, re2.compile(source, options), text.startswith("!"))
    except (re2.error, UnicodeError) as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise BadInputError(f"The filter {text!r} is no RE2 regular expression: {cause}") from None


def _collapse(text: str) -> Collapse:
    field, colon, length = text.partition(":")
    if colon and not re.fullmatch(r"[1-9]\d{0,5}", length, re.ASCII):
        raise BadInputError("“collapse” is a field, or a field and a number of characters, as in timestamp:8.")
    return Collapse(_field(field, "collapse"), int(length) if colon else None)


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
    return dict(zip(_FIELDS, values, strict=True))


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
