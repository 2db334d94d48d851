"""Finding the recorded socket that a replayed page asks for."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from revoir.archive.archive import Archive
from revoir.model import limits
from revoir.model.addresses.urls import lookup_key
from revoir.model.addresses.volatile import stable_key
from revoir.model.errors import DamageError, NotStoredError
from revoir.model.http.headers import header
from revoir.model.http.socket_log import SocketEvent, events_in, part_of
from revoir.model.redaction.detection.randomness import is_random
from revoir.model.redaction.stand_ins import is_redacted
from revoir.model.stored import StoredExchange
from revoir.model.values import Kind

_VALUE = re.compile(r"(?<=[/=])[^/?&=]+")
_SOCKJS_SESSION = re.compile(r"/\d{3}/\w{8}(?=/websocket)")
_HOLE = "some of its messages have been deleted or cannot be read"


@dataclass(frozen=True, slots=True)
class RecordedSocket:
    """`parts` are by their numbers, and begin with the first."""

    parts: dict[int, StoredExchange]

    @property
    def url(self) -> str:
        return self.parts[0].url

    def read(self, archive: Archive) -> tuple[list[SocketEvent], str | None]:
        """Its events up to the first that is missing, and then the cause."""
        events: list[SocketEvent] = []
        room = (
            2 * limits.SOCKET_BYTES
        )  # Stand-ins may be longer than their secrets. An imported file may hold anything.
        for number in range(len(self.parts)):
            part, found = self.parts.get(number), None
            if part and part.body and (room := room - part.body.size) >= 0:
                with suppress(DamageError, NotStoredError):
                    found = events_in(archive.bodies.read(part.body.id))
            events += found or ()
            if part and part.error:
                return events, str(part.error)
            if found is None:
                return events, _HOLE
        return events, None


def sockets_like(
    archive: Archive, stored: Iterable[StoredExchange], url: str, origin: str | None
) -> list[RecordedSocket]:
    """Those that fit best, oldest first. A frame of another `origin` is not given the page's."""
    parts: defaultdict[int, dict[int, StoredExchange]] = defaultdict(dict)
    for part in stored:
        if place := part_of(part.headers):
            parts[place[0]][place[1]] = part
    sockets = [
        RecordedSocket(found)
        for _, found in sorted(parts.items())
        if 0 in found and (origin is None or header(found[0].request_headers, "origin") in (origin, None))
    ]
    asked = archive.secrets.url(url)
    keys: Sequence[Callable[[str], str]] = (lookup_key, _with_any_session_in_query, _with_any_session)
    return next(filter(None, ([one for one in sockets if key(one.url) == key(asked)] for key in keys)), [])


def _with_any_session_in_query(url: str) -> str:
    path, _, query = stable_key(url, Kind.API).partition("?")
    return f"{path}?{_without_random_values(query)}"


def _with_any_session(url: str) -> str:
    return _without_random_values(_SOCKJS_SESSION.sub("/", stable_key(url, Kind.API)))


def _without_random_values(text: str) -> str:
    return _VALUE.sub(lambda value: "" if is_redacted(value[0]) or is_random(value[0], 7) else value[0], text)
