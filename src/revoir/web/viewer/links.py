"""Following a link in a stored page, and recording a page that is not stored."""

import asyncio
from urllib.parse import urlencode

from aiohttp import web

from revoir.model.addresses.urls import page_url, typed_url
from revoir.model.errors import BadInputError
from revoir.model.moments import Clock
from revoir.model.redaction.stand_ins import NOT_TO_BE_SENT, has_stand_in
from revoir.replay.scope import ReplayScope
from revoir.web import addresses
from revoir.web.addresses import SCOPE
from revoir.web.guard.access import refuse_unless_at_server
from revoir.web.reader import READER, Reader
from revoir.web.responses import notice, redirect, render, view, wants_html

routes = web.RouteTableDef()


@routes.get(f"/replay/{SCOPE}/link")
@view
def follow(request: web.Request, reader: Reader) -> web.Response:
    scope, url = (
        ReplayScope.named(reader.resolver, request.match_info["scope"]),
        typed_url(request.query.get("url", "")),
    )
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
