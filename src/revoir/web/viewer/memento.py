"""Memento (RFC 7089): the TimeGate, the TimeMap, and the headers of a memento."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from urllib.parse import quote

from aiohttp import web

from revoir.archive.read.url_index import Memento
from revoir.model import limits
from revoir.model.moments import BEGINNING, END, SECOND, exact_stamp, http_date, now, parse_http_date, stamp
from revoir.web.reader import Reader
from revoir.web.responses import is_navigation, notice
from revoir.web.viewer.bodies import streamed_text
from revoir.web.viewer.links import not_stored
from revoir.web.viewer.moment_address import TIMEMAP, Asked

_LINK_FORMAT = "application/link-format"
_KEPT_IN_URIS = "!#$%&'()*+,/:;=?@[\\]^`{|}"


class _Links:
    """The links about one original URL."""

    def __init__(self, request: web.Request, asked: Asked, url: str) -> None:
        self._origin = f"{request.scheme}://{request.host}"
        self._asked = asked
        self._url = quote(url, _KEPT_IN_URIS)

    def original(self) -> str:
        return f'<{self._url}>; rel="original"'

    def timegate(self) -> str:
        return f'<{self._origin}{self._asked.address(None, self._url)}>; rel="timegate"'

    def timemap(self, relation: str = "timemap") -> str:
        return f'<{self._origin}{self._asked.address(TIMEMAP, self._url)}>; rel="{relation}"; type="{_LINK_FORMAT}"'

    def memento_uri(self, memento: Memento, following: Memento | None, *, for_viewer: bool = False) -> str:
        """The usual 14 digits mean the end of a second, so they name only the last memento of a second that is over."""
        is_last = min(following.time if following else END, now()) // SECOND > memento.time // SECOND
        digits = stamp(memento.time) if is_last else exact_stamp(memento.time)
        when = digits if memento.visit_id or for_viewer else f"{digits}id_"
        return self._origin + self._asked.address(when, quote(memento.url, _KEPT_IN_URIS))

    def memento(self, memento: Memento, following: Memento | None, relations: list[str]) -> str:
        relation = " ".join([*relations, "memento"])
        return f'<{self.memento_uri(memento, following)}>; rel="{relation}"; datetime="{http_date(memento.time)}"'


@dataclass(frozen=True, slots=True)
class _TimeLine:
    reader: Reader
    asked: Asked
    url: str

    def mementos(self, *, since: int = BEGINNING, until: int = END, descending: bool = False) -> Iterator[Memento]:
        within = replace(self.asked.all_time, since=since, until=until)
        index = self.reader.archive.index
        return index.mementos(self.url, within, descending=descending, with_states=True, with_failures=False)

    def first(self) -> Memento | None:
        return next(self.mementos(), None)

    def as_of(self, time: int) -> Memento | None:
        return next(self.mementos(until=time, descending=True), None)

    def after(self, memento: Memento) -> Memento | None:
        return next(self.mementos(since=memento.time + 1), None)


def _link_header(links: list[str]) -> str:
    """As many as fit: clients drop a whole response over one long header."""
    joined = ", ".join(links)
    return joined if len(joined) <= limits.LINK_HEADER_BYTES else _link_header(links[:-1])


def as_memento(response: web.Response, request: web.Request, asked: Asked, url: str, time: int) -> web.Response:
    links = _Links(request, asked, url)
    response.headers["Memento-Datetime"] = http_date(time)
    response.headers["Link"] = _link_header([links.original(), links.timegate(), links.timemap()])
    return response


def timegate(request: web.Request, reader: Reader, asked: Asked) -> web.Response:
    """Redirects to the latest memento up to Accept-Datetime, or else to the first."""
    url = asked.stored_url(reader)
    links, line = _Links(request, asked, url), _TimeLine(reader, asked, url)
    wanted, found = request.headers.get("Accept-Datetime"), [links.original(), links.timemap()]
    time = END if wanted is None else parse_http_date(wanted)
    if time is None:
        advice = "Write it like Mon, 02 Nov 2026 14:05:06 GMT."
        response = notice(request, 400, "Accept-Datetime is not an HTTP date", advice)
    elif chosen := line.as_of(time + SECOND - 1) or line.first():
        for_viewer = is_navigation(request) and not reader.resolver.first_visit(url)
        location = links.memento_uri(chosen, line.after(chosen), for_viewer=for_viewer)
        response = web.Response(status=302, headers={"Location": location})
        found += [links.memento(one, line.after(one), names) for one, names in _landmarks(line, chosen).items()]
    else:
        return not_stored(request, url)
    response.headers.update({"Vary": "accept-datetime", "Link": _link_header(found)})
    return response


def _landmarks(line: _TimeLine, chosen: Memento) -> dict[Memento, list[str]]:
    named = {
        "first": line.first(),
        "prev": line.as_of(chosen.time - 1),
        "next": line.after(chosen),
        "last": line.as_of(END),
    }
    relations: dict[Memento, list[str]] = {chosen: []}
    for name, memento in named.items():
        if memento:
            relations.setdefault(memento, []).append(name)
    return relations


def timemap(request: web.Request, reader: Reader, asked: Asked) -> web.Response:
    url = asked.stored_url(reader)
    links, line = _Links(request, asked, url), _TimeLine(reader, asked, url)
    first, last = line.first(), line.as_of(END)
    if not first or not last:
        return not_stored(request, url)
    mementos = line.mementos(until=last.time)

    def lines() -> Iterator[str]:
        span = f'from="{http_date(first.time)}"; until="{http_date(last.time)}"'
        yield f"{links.original()},\n{links.timemap('self')}; {span},\n{links.timegate()}"
        for memento, following in pairwise(chain(mementos, [None])):
            assert memento
            relations = ["first"] * (memento.time == first.time) + ["last"] * (following is None)
            yield f",\n{links.memento(memento, following, relations)}"
        yield "\n"

    return streamed_text(lines(), _LINK_FORMAT)
