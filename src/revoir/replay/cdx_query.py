"""A CDX request's parameters, in the Wayback Machine's dialect. Whatever cannot be honoured is refused."""

import json
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import re2

from revoir.archive.read.url_index import Position
from revoir.model import limits
from revoir.model.addresses.keys import UrlExtent
from revoir.model.addresses.urls import typed_url, without_fragment
from revoir.model.errors import BadInputError, LimitError
from revoir.model.moments import BEGINNING, END, Clock, Moment, parse_period

FIELDS = ("urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length")
Line = Mapping[str, str]

_WITHOUT_EFFECT = ("fastLatest", "gzip", "pageSize", "resolveRevisits")
_SINGLE = (
    *("url", "matchType", "from", "to", "clock", "fl", "output", "sort", "closest", "limit", "offset"),
    *("showResumeKey", "resumeKey", "page", "showNumPages", *_WITHOUT_EFFECT),
)
_REPEATED = re.compile(r"(filter|collapse)\d*")  # Some clients number them.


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
        [_field(name, "fl") for name in given["fl"].split(",")] if "fl" in given else list(FIELDS),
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
    if name not in FIELDS:
        raise BadInputError(f"“{parameter}” names {name!r}, but the fields are {', '.join(FIELDS)}.")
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
