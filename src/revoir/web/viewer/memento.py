"""Memento (RFC 7089): the TimeGate, the TimeMap, and the headers of a memento."""

from collections.abc import Iterator
from itertools import chain, pairwise
from urllib.parse import quote

from aiohttp import web

from revoir.model import limits
from revoir.model.moments import END, SECOND, exact_stamp, http_date, now, parse_http_date, stamp
from revoir.model.stored import Memento
from revoir.web.reader import Reader
from revoir.web.responses import is_navigation, notice
from revoir.web.viewer.bodies import streamed_text
from revoir.web.viewer.moment_address import TIMEMAP, Asked
from revoir.web.viewer.viewer import not_stored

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
    line = asked.mementos(reader)
    links, url = _Links(request, asked, line.url), line.url
    wanted, found = request.headers.get("Accept-Datetime"), [links.original(), links.timemap()]
    time = END if wanted is None else parse_http_date(wanted)
    if time is None:
        advice = "Write it like Mon, 02 Nov 2026 14:05:06 GMT."
        response = notice(request, 400, "Accept-Datetime is not an HTTP date", advice)
    elif chosen := line.as_of(time + SECOND - 1) or line.first():
        for_viewer = is_navigation(request) and not reader.resolver.first_visit(url)
        location = links.memento_uri(chosen, line.after(chosen), for_viewer=for_viewer)
        response = web.Response(status=302, headers={"Location": location})
        found += [links.memento(one, line.after(one), names) for one, names in line.landmarks(chosen).items()]
    else:
        return not_stored(request, url)
    response.headers.update({"Vary": "accept-datetime", "Link": _link_header(found)})
    return response


def timemap(request: web.Request, reader: Reader, asked: Asked) -> web.Response:
    line = asked.mementos(reader)
    links, url = _Links(request, asked, line.url), line.url
    first, last = line.first(), line.as_of(END)
    if not first or not last:
        return not_stored(request, url)
    mementos = line.between(until=last.time)

    def lines() -> Iterator[str]:
        span = f'from="{http_date(first.time)}"; until="{http_date(last.time)}"'
        yield f"{links.original()},\n{links.timemap('self')}; {span},\n{links.timegate()}"
        for memento, following in pairwise(chain(mementos, [None])):
            assert memento
            relations = ["first"] * (memento.time == first.time) + ["last"] * (following is None)
            yield f",\n{links.memento(memento, following, relations)}"
        yield "\n"

    return streamed_text(lines(), _LINK_FORMAT)
