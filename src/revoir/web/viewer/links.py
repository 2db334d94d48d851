"""Following a link in a stored page, and recording a page that is not stored."""

import asyncio
import os
from urllib.parse import urlencode

from aiohttp import web

from revoir.archive.crypto.keys import Key
from revoir.home.user import User
from revoir.model.addresses.urls import page_url, typed_url
from revoir.model.errors import BadInputError, RevoirError
from revoir.model.moments import Clock
from revoir.model.redaction.stand_ins import NOT_TO_BE_SENT, has_stand_in
from revoir.system.child import python_command
from revoir.system.environment import PASSPHRASE
from revoir.web import addresses
from revoir.web.guard.access import refuse_unless_at_server
from revoir.web.reader import READER, Reader
from revoir.web.responses import notice, redirect, render, view, wants_html
from revoir.web.viewer.scope import SCOPE, Scope

routes = web.RouteTableDef()


@routes.get(f"/replay/{SCOPE}/link")
@view
def follow(request: web.Request, reader: Reader) -> web.Response:
    scope, url = Scope.named(reader.archive, request.match_info["scope"]), typed_url(request.query.get("url", ""))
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
        await _save(reader.user, reader.archive.database.key, url)
        return redirect(stored)
    await asyncio.to_thread(reader.record_now, url)
    message = f"{url} is opening in a new tab of the recording browser."
    return notice(request, 200, "Recording", message, ("See the stored page", stored))


def not_stored(request: web.Request, url: str, back: str = "/") -> web.Response:
    if not wants_html(request):
        return notice(request, 404, "Not stored", f"The archive does not hold {url}")
    return render(request, "not_stored.html", 404, url=url, back=back)


async def _save(user: User, key: Key | None, url: str) -> None:
    """In a process of its own, which can be ended at any point. The URL stays off the public command line."""
    pipe = asyncio.subprocess.PIPE
    command = python_command("revoir", "--user", user.name, "save", "-")
    environment = os.environ | {"REVOIR_HOME": str(user.home), PASSPHRASE: key.passphrase if key else ""}
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
    try:
        _, errors = await process.communicate(url.encode())
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()
    if process.returncode not in (0, 1):  # 1: the page failed to load, which the viewer shows.
        raise RevoirError(errors.decode(errors="replace").strip().rpartition("\n")[2])
