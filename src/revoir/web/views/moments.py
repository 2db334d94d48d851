"""`/web/MOMENT/URL` and `/web/MOMENTid_/URL`: a URL as of a moment."""

import re
from urllib.parse import unquote

from aiohttp import web

from revoir.model.moments import LATEST, Moment, human_time, now, parse_moment
from revoir.model.stored import StoredExchange
from revoir.model.urls import is_web, page_url, typed_url, without_fragment
from revoir.model.values import Kind, Request
from revoir.replay.resolver import redirect_target
from revoir.web import addresses, policies
from revoir.web.bodies import stored_bytes
from revoir.web.documents import is_html, is_xml
from revoir.web.reader import Reader
from revoir.web.responses import is_navigation, notice, render, view
from revoir.web.scope import Scope
from revoir.web.views.links import not_stored
from revoir.web.views.replay import as_plain_text, component_response
from revoir.web.views.viewer import viewer_response

routes = web.RouteTableDef()

_URL = r"{url:[\s\S]+}"
_MOST_CUTS = 10
_BEFORE_ANCHOR = re.compile(r"(/|\.\w{2,5})$")
_MERGED_SLASHES = re.compile(r"^(https?:)/(?!/)", re.IGNORECASE)


@routes.get(f"/web/{{moment:[^/]+}}id_/{_URL}")
@view
def stored(request: web.Request, reader: Reader) -> web.Response:
    url, moment_text = _url(request, reader), request.match_info["moment"]
    moment = moment_for(reader, moment_text, url)
    resolution = reader.resolver.resolve(Request(without_fragment(url)), moment)
    if resolution is None:
        return _absent(request, reader, url, "id_")
    exchange = resolution.exchange
    if exchange.is_redirect and exchange.status:
        target = redirect_target(exchange)
        location = {"Location": addresses.at_moment(_raw(request)[0], target)} if target and is_web(target) else {}
        return web.Response(status=exchange.status, headers=location)
    content = reader.resolver.content(resolution)
    return stored_bytes(request, exchange, content, _harmless_type(request, exchange), policies.UNREWRITTEN)


def _harmless_type(request: web.Request, exchange: StoredExchange) -> str | None:
    """A browser's tab gets markup as text. No policy stops the connections that its hints and frames would open."""
    is_markup = is_html(exchange) or is_xml(exchange) or exchange.media_type.startswith(("multipart/", "message/"))
    return as_plain_text(exchange) if is_markup and is_navigation(request) else exchange.content_type


@routes.get(f"/web/{{moment:[^/]+}}/{_URL}")
@view
def viewer(request: web.Request, reader: Reader) -> web.Response:
    url, moment_text = _url(request, reader), request.match_info["moment"]
    moment = moment_for(reader, moment_text, url)
    if visit := reader.resolver.page(page_url(url), moment):
        rendering = reader.resolver.rendering(visit, LATEST if moment_text == "first" else moment)
        return viewer_response(request, Scope.of_visit(reader, visit), rendering)
    resolution = None if "#" in page_url(url) else reader.resolver.follow(Request(without_fragment(url)), moment)
    if resolution is None:
        return _absent(request, reader, url)
    exchange = resolution.exchange
    scope = Scope(reader, Moment(min(moment.until, now())))
    if is_navigation(request):
        address = addresses.component(scope.name, exchange.url, Kind.FRAME)
        return render(request, "component.html", url=exchange.url, time=exchange.seen, page_address=address)
    return component_response(
        request, scope, resolution, Kind.STYLE if exchange.media_type == "text/css" else Kind.FRAME
    )


def moment_for(reader: Reader, text: str, url: str) -> Moment:
    if text == "last":
        return LATEST
    if text != "first":
        return parse_moment(text)
    first = _first_time(reader, url)
    return LATEST if first is None else Moment(first)


def _first_time(reader: Reader, url: str) -> int | None:
    if visit := reader.resolver.first_visit(url):
        source = reader.resolver.source(visit)
        return max(visit.started, source.seen) if source else visit.started
    exchange = None if "#" in page_url(url) else reader.resolver.first_exchange(url)
    return exchange.seen if exchange else None


def _absent(request: web.Request, reader: Reader, url: str, flag: str = "") -> web.Response:
    first = _first_time(reader, url)
    if first is None:
        return not_stored(request, url)
    message = f"{url} was not seen at that moment. It was first seen {human_time(first)}."
    return notice(request, 404, "Not seen then", message, ("Open the first", addresses.at_moment(f"first{flag}", url)))


def _raw(request: web.Request) -> list[str]:
    """The moment and the URL as they were sent, since decoding a URL changes it."""
    return request.raw_path.split("/", 3)[2:]


def _url(request: web.Request, reader: Reader) -> str:
    """A route's `#` has to be sent as `%23`, which can also be part of a URL's path or query."""
    text = _MERGED_SLASHES.sub(r"\1//", _raw(request)[-1])
    if text.lower().startswith(("http%3a", "https%3a")):
        return typed_url(unquote(text))
    pieces = text.split("%23")
    literal = typed_url(text)
    if len(pieces) == 1 or reader.resolver.first_visit(literal) or reader.resolver.resolve(Request(literal), LATEST):
        return literal
    cuts = range(1, min(len(pieces), _MOST_CUTS))
    readings = (typed_url("%23".join(pieces[:cut]) + "#" + "%23".join(pieces[cut:])) for cut in cuts)
    return next((url for url in readings if _has_fragment(url) and reader.resolver.first_visit(url)), literal)


def _has_fragment(reading: str) -> bool:
    """`/wiki/C%23_(language)` is no anchor in `/wiki/C`."""
    return "#" in page_url(reading) or bool(_BEFORE_ANCHOR.search(without_fragment(reading)))
