"""The proxy's own answers about the past: notices, a URL's index, and search results."""

from collections.abc import Sequence
from dataclasses import dataclass

import jinja2

from revoir.archive.archive import Archive
from revoir.model import limits
from revoir.model.addresses.commands import spell
from revoir.model.http.headers import Headers, header
from revoir.model.moments import Clock, exact_stamp, local_time
from revoir.model.text import counted, human_size, printable, well_formed
from revoir.proxy.past.origins import is_tab, no_opener
from revoir.proxy.wire.requests import OwnResponse
from revoir.replay.resolver import Resolver
from revoir.replay.snapshots import Time, times_of
from revoir.search.results import find_pages

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
_templates.filters["printable"] = printable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'"
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    detail: str
    address: str


def page(asked: Headers, status: int, title: str, *paragraphs: str, rows: Sequence[Row] = ()) -> OwnResponse:
    """HTML for a client that asks for it, else plain text."""
    if "text/html" in (header(asked, "accept") or ""):
        html = _templates.get_template("past.html").render(title=title, paragraphs=paragraphs, rows=rows)
        return _text(status, "text/html", well_formed(html), _headers(asked))
    lines = [title, *paragraphs, *(f"{row.label}  {row.detail}  {row.address}" for row in rows)]
    return _text(status, "text/plain", "".join(f"{printable(line)}\n" for line in lines), _headers(asked))


def onward(url: str) -> OwnResponse:
    """Leads a tab on to the URL, unless another page holds that tab. It is then the Referer, in full."""
    policy = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'none'"
    headers = _HEADERS | {"Content-Security-Policy": policy, "Referrer-Policy": "unsafe-url"}
    return _text(200, "text/html", _templates.get_template("onward.html").render(url=url), headers)


def idle_worker() -> OwnResponse:
    """Takes the place of a site's service worker, which would answer from its cache of the live web."""
    script = _templates.get_template("idle-worker.js").render()
    return _text(200, "text/javascript", script, _HEADERS | {"Service-Worker-Allowed": "/"})


def index(asked: Headers, archive: Archive, url: str, clock: Clock) -> OwnResponse:
    times = times_of(archive, url, clock, limits.LISTED_ROWS + 1)
    if not times and (other := Resolver(archive).first_exchange(url)):
        return page(asked, 404, "Not seen", f"The index lists only GET requests. {url} was seen with {other.method}.")
    if not times:
        return page(asked, 404, "Not seen", f"{url} was not seen at any time.")
    rows = [_time_row(time, clock) for time in times[: limits.LISTED_ROWS]]
    return page(asked, 200, f"When {url} was {clock}", _how_many(len(times), "time"), rows=rows)


def search(asked: Headers, archive: Archive, keys: Sequence[str]) -> OwnResponse:
    found = find_pages(archive, keys, limits.LISTED_ROWS + 1)
    rows = [
        Row(one.title or one.url, f"{one.url}, {counted(one.visits, 'visit')}", spell("last", one.url))
        for one in found[: limits.LISTED_ROWS]
    ]
    return page(asked, 200, "Search", _how_many(len(found), "page"), rows=rows)


def _text(status: int, media_type: str, text: str, headers: dict[str, str]) -> OwnResponse:
    return OwnResponse(status, (("Content-Type", f"{media_type}; charset=utf-8"), *headers.items()), text.encode())


def _headers(asked: Headers) -> dict[str, str]:
    """These pages appear at other sites' addresses, out of their reach. A sandbox rules out an opener policy."""
    if is_tab(asked):
        return _HEADERS | no_opener(asked) | {"Content-Security-Policy": _POLICY}
    return _HEADERS | {"Content-Security-Policy": f"sandbox; {_POLICY}"}


def _time_row(time: Time, clock: Clock) -> Row:
    exchange = time.exchange
    size = human_size(exchange.body.size if exchange.body else 0)
    return Row(
        local_time(exchange.seen if clock is Clock.SEEN else exchange.published),
        str(exchange.error or f"HTTP {exchange.status}, {size}"),
        spell(f"date={exact_stamp(time.settled)}", exchange.url),
    )


def _how_many(number: int, noun: str) -> str:
    if number > limits.LISTED_ROWS:
        return f"The latest {counted(limits.LISTED_ROWS, noun)}. There are more."
    return f"{counted(number, noun)}{', the latest first' if number > 1 else ''}."
