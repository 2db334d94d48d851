"""Commands in the host part of a URL, as in `http://#date=19961102#www.example.org/`, and the snapshots they name."""

import re
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import unquote

from revoir.model import limits
from revoir.model.addresses.urls import typed_url
from revoir.model.errors import BadInputError, LimitError
from revoir.model.moments import BEGINNING, END, Clock, Moment, local_time
from revoir.model.moments.parsing import parse_moment

_START = re.compile(r"\s*(https?://)?#", re.IGNORECASE)
_SCHEME = re.compile(r"https?://", re.IGNORECASE)
_ALL = "The commands are date=D, date=D-D, first, last, current, index and search=KEY[-KEY]."


class Verb(StrEnum):
    DATE = "date"
    FIRST = "first"
    LAST = "last"
    CURRENT = "current"
    INDEX = "index"
    SEARCH = "search"


@dataclass(frozen=True, slots=True)
class Command:
    """`date` has a moment and `search` has keys. `first`, `last` and `index` always have a URL."""

    verb: Verb
    url: str | None
    moment: Moment | None = None
    keys: tuple[str, ...] = ()


def without_command(text: str) -> str:
    """The address as it would be written with no command, or '' if only a command is given."""
    if not (start := _START.match(text)):
        return text
    rest = text[start.end() :].partition("#")[2].strip()
    if rest in ("", "/"):
        return ""
    return rest if _SCHEME.match(rest) else (start[1] or "").lower() + rest


def parse_command(text: str, clock: Clock = Clock.SEEN) -> Command | None:
    """None for an address with no command."""
    if not (start := _START.match(text)):
        return None
    if len(text) > limits.URL_CHARACTERS:
        raise LimitError(f"a URL has at most {limits.URL_CHARACTERS:,} characters.")
    spelled, closed, _ = text[start.end() :].partition("#")
    name, equals, value = spelled.partition("=")
    verb = _verb(name)
    if not closed:
        raise BadInputError("a command ends with a second #, as in http://#first#example.org/.")
    if bool(equals) != (verb in (Verb.DATE, Verb.SEARCH)):
        raise BadInputError(f"{verb} {'takes no' if equals else 'needs a'} value. {_ALL}")
    address = without_command(text)
    if not address and verb in (Verb.FIRST, Verb.LAST, Verb.INDEX):
        raise BadInputError(f"{verb} needs a URL, as in http://#{verb}#example.org/.")
    url = typed_url(address) if address else None
    if verb is Verb.DATE:
        return Command(verb, url, moment=parse_moment(unquote(value), clock))
    return Command(verb, url, keys=_keys(value) if verb is Verb.SEARCH else ())


def spell(command: str, url: str) -> str:
    return f"http://#{command}#{url.removeprefix('http://')}"


def _verb(name: str) -> Verb:
    try:
        return Verb(name.strip().lower())
    except ValueError:
        raise BadInputError(f"there is no command {name[:40]!r}. {_ALL}") from None


def _keys(value: str) -> tuple[str, ...]:
    """Split before decoding, so that `%2D` is a hyphen within a key."""
    keys = tuple(filter(None, (unquote(key).strip() for key in value.split("-"))))
    if not keys:
        raise BadInputError("search needs a key, as in http://#search=tide-tables#.")
    if len(keys) > limits.SEARCH_KEYS:
        raise LimitError(f"a search has at most {limits.SEARCH_KEYS} keys.")
    return keys


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The web as it was at one moment.

    One that `first` or `last` took from a visit names it, and shows what loaded with it just after the moment.
    """

    moment: Moment
    visit_id: int | None = None


def named(moment: Moment) -> str:
    """The moment for people, in local time."""
    if moment.until == END:
        return "the latest stored"
    start = "" if moment.since == BEGINNING else f"{local_time(moment.since)} to "
    return f"{start}{local_time(moment.until)}{', by publication' if moment.clock is Clock.PUBLISHED else ''}"
