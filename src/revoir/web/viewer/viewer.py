"""The viewer: a slim bar above a visit's rendering or source, following its links, and recording what is missing."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlencode

from aiohttp import web

from revoir.model.addresses.urls import page_url, typed_url
from revoir.model.errors import BadInputError, DamageError
from revoir.model.moments import LATEST, Clock, Moment
from revoir.model.moments.parsing import parse_moment
from revoir.model.redaction.stand_ins import NOT_TO_BE_SENT, has_stand_in
from revoir.model.stored import StoredRendering
from revoir.replay.caveats import caveats, find_gaps
from revoir.replay.rewrite.document import RewrittenDocument
from revoir.replay.scope import ReplayScope
from revoir.web import addresses
from revoir.web.addresses import ID, LATER, SCOPE, SOURCE
from revoir.web.guard.access import refuse_unless_at_server
from revoir.web.reader import READER, Reader, Recent
from revoir.web.responses import is_navigation, notice, redirect, render, view, wants_html
from revoir.web.viewer.replay import Markup, chosen_rendering, page_response
from revoir.web.viewer.videos import shown_videos

routes = web.RouteTableDef()

_VISIT = f"/visits/{{visit:{ID}}}"
_RENDERING = ThreadPoolExecutor(1, "rendering")  # Waiting on the views' few threads would stall the whole manager.


@routes.get(_VISIT)
@routes.get(f"{_VISIT}/{{shown:{SOURCE}|{LATER}}}")
@routes.get(f"{_VISIT}/renderings/{{shown:{ID}}}")
@view
def visit(request: web.Request, reader: Reader) -> web.Response:
    scope, shown = _scope(request, reader), request.match_info.get("shown")
    if scope.visit and shown is None and (at := request.query.get("at")):
        moment = parse_moment(at, Clock.SEEN)
        return viewer_response(request, scope, scope.resolver.best_rendering(scope.visit, moment), moment)
    rendering = chosen_rendering(scope, shown)
    if shown not in (None, str(addresses.name_of(rendering))):
        action = ("Open the visit", addresses.visit(int(scope.name)))
        return notice(request, 404, "No such rendering", "It may have been forgotten.", action)
    return viewer_response(request, scope, rendering)


@routes.get(f"{_VISIT}/gaps")
@view
def gaps(request: web.Request, reader: Reader) -> web.Response:
    scope = _scope(request, reader)
    rendering = chosen_rendering(scope, request.query.get("shown"))
    documents = _documents(scope, rendering, reader.recent)
    videos = shown_videos(reader, scope, documents)
    found = find_gaps(scope, rendering, documents, reader.recent.requested(scope.name), videos)
    return render(request, "gaps.html", visit=scope.visit, gaps=found)


@routes.post(f"{_VISIT}/render")
async def make_rendering(request: web.Request) -> web.Response:
    """For the viewer's script. The answer comes once the page has been run."""

    def run(reader: Reader) -> str | None:
        visit = reader.resolver.visit(int(request.match_info["visit"]))
        return reader.library.render_visit(visit.id) if request.transport else None  # The user may have moved on.

    shortfall = await asyncio.get_running_loop().run_in_executor(_RENDERING, run, request[READER])
    return web.json_response({"shortfall": shortfall})


@routes.get(f"{_VISIT}/dropped-text")
@view
def dropped_text(request: web.Request, reader: Reader) -> web.Response:
    visit = reader.resolver.visit(int(request.match_info["visit"]))
    return render(request, "dropped_text.html", visit=visit, dropped=reader.resolver.dropped_text(visit))


def viewer_response(
    request: web.Request, scope: ReplayScope, rendering: StoredRendering | None, moment: Moment = LATEST
) -> web.Response:
    """The bar is for people: other clients get the page itself. `moment` is the one that was asked for."""
    if not is_navigation(request):
        return page_response(request, scope, rendering)
    visit, reader = scope.visit, request[READER]
    assert visit
    if not visit.via.brings_content:
        stored = scope.resolver.link(visit.url, visit)
        return render(request, "no_content.html", visit=visit, stored=stored and stored.visit)
    shown = addresses.name_of(rendering)
    documents = _documents(scope, rendering, reader.recent)
    videos = shown_videos(reader, scope, documents)
    previous, following = reader.library.neighbours(visit.id)
    return render(
        request,
        "viewer.html",
        visit=visit,
        shown=shown,
        time=visit.started,
        page_address=addresses.document(scope.name, shown),
        anchor=request.query.get("anchor", "") if "visit" in request.match_info else "",
        is_later="later" in request.query and "visit" in request.match_info,
        is_dark=bool(documents) and documents[0].is_dark,
        previous=previous,
        may_render=not (rendering or "shown" in request.match_info) and reader.library.renders_on_opening(visit.id),
        following=following,
        videos=videos,
        gaps=find_gaps(scope, rendering, documents, reader.recent.requested(scope.name), videos),
        **caveats(scope, rendering, moment)._asdict(),
    )


@routes.get(f"/replay/{SCOPE}/link")
@view
def follow(request: web.Request, reader: Reader) -> web.Response:
    scope = ReplayScope.named(reader.resolver, request.match_info["scope"])
    url = typed_url(request.query.get("url", ""))
    if link := scope.link(url):
        anchor = url.removeprefix(page_url(url)).removeprefix("#")
        query = urlencode({name: value for name, value in (("anchor", anchor), ("later", int(link.later))) if value})
        return redirect(f"{addresses.visit(link.visit.id)}?{query}".removesuffix("?"))
    if page_url(url) in scope.loaded and (resolution := scope.resolve(url)):  # Such as one of the page's own images.
        exchange = resolution.exchange
        return redirect(addresses.when_seen(exchange.seen, exchange.url))
    return not_stored(request, url, addresses.visit(scope.visit.id) if scope.visit else "/")


@routes.post("/record")
async def record(request: web.Request) -> web.Response:
    if (refusal := refuse_unless_at_server(request)) is not None:
        return refusal
    reader = request[READER]
    url = typed_url(str((await request.post()).get("url", "")))
    settings = reader.user.settings()
    if settings.paused:
        raise BadInputError("Recording is paused. Run “revoir resume”, then try again.")
    if has_stand_in(url):
        raise BadInputError(f"This page cannot be recorded: {NOT_TO_BE_SENT}.")
    if settings.excludes(url):
        raise BadInputError("This site is excluded from recording.")
    stored = addresses.under_web(None if settings.clock is Clock.SEEN else Clock.SEEN, "last", page_url(url))
    if reader.record_now is None:
        await asyncio.to_thread(reader.library.save, [url])
        return redirect(stored)
    await asyncio.to_thread(reader.record_now, url)
    message = f"{url} is opening in a new tab of the recording browser."
    return notice(request, 200, "Recording", message, ("See the stored page", stored))


def not_stored(request: web.Request, url: str, back: str = "/") -> web.Response:
    if not wants_html(request):
        return notice(request, 404, "Not stored", f"The archive does not hold {url}")
    return render(request, "not_stored.html", 404, url=url, back=back)


def _scope(request: web.Request, reader: Reader) -> ReplayScope:
    return ReplayScope.named(reader.resolver, request.match_info["visit"])


def _documents(scope: ReplayScope, rendering: StoredRendering | None, recent: Recent) -> list[RewrittenDocument]:
    """The page's document and those nested in it; none if it is not markup."""
    assert scope.visit
    source = scope.resolver.source(scope.visit)
    if rendering:
        markup: Markup | None = Markup.of_rendering(scope, rendering)
    else:
        markup = Markup.of_exchange(scope, source, addresses.document(scope.name, SOURCE)) if source else None
    with suppress(BadInputError, DamageError):  # The frame says what is wrong, and the bar still leads elsewhere.
        return list(markup.with_frames(recent)) if markup else []
    return []
