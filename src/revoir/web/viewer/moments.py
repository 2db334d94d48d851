"""Everything under `/web/`, and of that, `/web/MOMENT/URL` and `/web/MOMENTid_/URL`: a URL as of a moment."""

from dataclasses import replace

from aiohttp import web

from revoir.model.addresses.urls import is_web, page_url, without_fragment
from revoir.model.errors import BadInputError
from revoir.model.moments import LATEST, Clock, Moment, human_time, now
from revoir.model.moments.parsing import parse_moment
from revoir.model.stored import StoredExchange
from revoir.model.values import Kind, Request
from revoir.replay.mementos import first_time, moment_after_redirect, visit_time
from revoir.replay.resolver import redirect_target
from revoir.replay.scope import ReplayScope
from revoir.web import addresses
from revoir.web.guard import policies
from revoir.web.reader import Reader
from revoir.web.responses import is_navigation, notice, render, view
from revoir.web.viewer.bodies import stored_bytes
from revoir.web.viewer.indexes import index
from revoir.web.viewer.memento import as_memento, timegate, timemap
from revoir.web.viewer.moment_address import TIMEMAP, Asked
from revoir.web.viewer.replay import as_plain_text, component_response, is_html, is_xml
from revoir.web.viewer.viewer import not_stored, viewer_response

routes = web.RouteTableDef()

_STORED = "id_"
_EXACT_DIGITS = 20


@routes.get(r"/web/{url:[\s\S]+}")
@view
def web_address(request: web.Request, reader: Reader) -> web.Response:
    asked = Asked.parse(request.raw_path, reader.user.settings().clock)
    if asked.when is None:
        return timegate(request, reader, asked)
    if asked.when == TIMEMAP:
        return timemap(request, reader, asked)
    if asked.when.startswith("timemap"):
        raise BadInputError(f"A TimeMap is at /web/{TIMEMAP}/URL. For JSON, use /cdx/search/cdx.")
    if "*" in asked.when:
        return index(request, reader, asked)
    if asked.when.endswith(_STORED):
        return _stored(request, reader, asked, asked.when.removesuffix(_STORED))
    return _viewer(request, reader, asked, asked.when)


def _stored(request: web.Request, reader: Reader, asked: Asked, when: str) -> web.Response:
    url = asked.url(reader)
    moment = _moment(reader, asked, when, url)
    asking = Request(without_fragment(url))
    # To the microsecond, a moment names one answer, even an error that a good copy would stand in for.
    named = len(when) == _EXACT_DIGITS and reader.resolver.resolve(asking, replace(moment, since=moment.until))
    resolution = named if named and not named.exchange.error else reader.resolver.resolve(asking, moment)
    if resolution is None:
        return _absent(request, reader, asked, url, _STORED)
    exchange = resolution.exchange
    if exchange.is_redirect and exchange.status:
        response = web.Response(status=exchange.status)
        if (target := redirect_target(exchange)) and is_web(target):
            onward = moment_after_redirect(reader.resolver, exchange, target, moment) or when
            response.headers["Location"] = asked.address(onward + _STORED, target)
    else:
        content = reader.resolver.content(resolution)
        content_type = _harmless_type(request, exchange)
        response = stored_bytes(request, exchange, content, content_type, policies.UNREWRITTEN)
    return _dated(response, request, asked, exchange)


def _harmless_type(request: web.Request, exchange: StoredExchange) -> str | None:
    """A browser's tab gets markup as text. No policy stops the connections that its hints and frames would open."""
    if not is_navigation(request):
        return exchange.content_type
    is_markup = is_html(exchange) or is_xml(exchange) or exchange.media_type.startswith(("multipart/", "message/"))
    return as_plain_text(exchange) if is_markup else exchange.content_type


def _viewer(request: web.Request, reader: Reader, asked: Asked, when: str) -> web.Response:
    url = asked.url(reader)
    moment = _moment(reader, asked, when, url)
    if visit := reader.resolver.page(page_url(url), moment):
        moment = LATEST if when == "first" else moment
        resolver, state = reader.resolver, reader.resolver.rendering(visit, moment)
        # Only the bar can say that a rendering was made later, and other clients get no bar.
        rendering = resolver.best_rendering(visit, moment) if is_navigation(request) else state
        response = viewer_response(request, ReplayScope.of_visit(resolver, visit), rendering, moment)
        return as_memento(response, request, asked, visit.url, visit_time(resolver, visit, state, asked.clock))
    resolution = None if "#" in page_url(url) else reader.resolver.follow(Request(without_fragment(url)), moment)
    if resolution is None:
        return _absent(request, reader, asked, url)
    exchange = resolution.exchange
    # A scope goes by the seen clock.
    scope = ReplayScope(
        reader.resolver, Moment(min(moment.until, now()) if asked.clock is Clock.SEEN else exchange.seen)
    )
    if is_navigation(request):
        address = addresses.component(scope.name, exchange.url, Kind.FRAME)
        response = render(request, "component.html", url=exchange.url, time=exchange.seen, page_address=address)
    else:
        kind = Kind.STYLE if exchange.media_type == "text/css" else Kind.FRAME
        response = component_response(request, scope, resolution, kind)
    return _dated(response, request, asked, exchange)


def _dated(response: web.Response, request: web.Request, asked: Asked, exchange: StoredExchange) -> web.Response:
    """An error is a memento only if the site gave it."""
    if response.status >= 400 and response.status != exchange.status:
        return response
    time = exchange.seen if asked.clock is Clock.SEEN else exchange.published
    return as_memento(response, request, asked, exchange.url, time)


def _moment(reader: Reader, asked: Asked, when: str, url: str) -> Moment:
    if when not in ("first", "last"):
        return parse_moment(when, asked.clock)
    first = first_time(reader.resolver, url, asked.clock) if when == "first" else None
    return asked.all_time if first is None else Moment(first, clock=asked.clock)


def _absent(request: web.Request, reader: Reader, asked: Asked, url: str, flag: str = "") -> web.Response:
    first = first_time(reader.resolver, url, asked.clock)
    if first is None:
        return not_stored(request, url)
    message = f"{url} was not {asked.clock} at that moment. It was first {asked.clock} {human_time(first)}."
    opening = ("Open the first", asked.address(f"first{flag}", url))
    return notice(request, 404, f"Not {asked.clock} then", message, opening)
