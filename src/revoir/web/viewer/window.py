"""Opening the replay window from the manager, on one visit or on a sequence."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping

from aiohttp import web

from revoir.model import limits
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.stored import StoredVisit
from revoir.replay.window.window import STEP_SECONDS, ReplayWindow, replay_window, sequence_of
from revoir.web import addresses
from revoir.web.forms import whole_number
from revoir.web.guard.access import refuse_unless_at_server
from revoir.web.reader import READER, Reader
from revoir.web.responses import redirect, render, view

routes = web.RouteTableDef()

_OPEN = web.AppKey("windows", dict[ReplayWindow, asyncio.Task[None]])
_CHOICES = ("from", "to", "visit")
_LONGEST_STEP_SECONDS = 3600


async def windows(app: web.Application) -> AsyncIterator[None]:
    """The windows close with the manager."""
    app[_OPEN] = {}
    yield
    for window in app[_OPEN]:
        window.browser.root.send("Browser.close")
    await asyncio.gather(*app[_OPEN].values())


@routes.post("/window")
async def open_visit(request: web.Request) -> web.Response:
    if (refusal := refuse_unless_at_server(request)) is not None:
        return refusal
    visit_id = whole_number(str((await request.post()).get("visit", "")), "The visit must be a whole number.")
    visit = await asyncio.to_thread(request[READER].resolver.visit, visit_id)
    await _open(request, [visit])
    return redirect(addresses.visit(visit.id))


@routes.get("/sequence")
@view
def sequence(request: web.Request, reader: Reader) -> web.Response:
    chosen = {name: request.query.get(name, "").strip() for name in _CHOICES}
    if not any(chosen.values()):
        chosen["from"] = "today"
    try:
        visits, problem = _visits(reader, chosen), None
    except BadInputError as error:
        visits, problem = [], str(error)
    values = {"chosen": chosen, "visits": visits, "most": limits.SEQUENCE_VISITS, "seconds": STEP_SECONDS}
    return render(request, "sequence.html", 400 if problem else 200, problem=problem, **values)


@routes.post("/sequence")
async def open_sequence(request: web.Request) -> web.Response:
    if (refusal := refuse_unless_at_server(request)) is not None:
        return refusal
    form = {name: str(value).strip() for name, value in (await request.post()).items()}
    seconds = (
        whole_number(form.get("seconds", ""), "The time for each visit must be a whole number.")
        if "play" in form
        else None
    )
    if seconds is not None and not 1 <= seconds <= _LONGEST_STEP_SECONDS:
        raise BadInputError(f"The time for each visit must be from 1 to {_LONGEST_STEP_SECONDS} seconds.")
    if not (visits := await asyncio.to_thread(_visits, request[READER], form)):
        raise NotStoredError("No page was visited in that time.")
    window = await _open(request, visits)
    if seconds:
        window.play(seconds)
    return web.Response(status=204)


def _visits(reader: Reader, chosen: Mapping[str, str]) -> list[StoredVisit]:
    if not any(map(chosen.get, _CHOICES)):
        raise BadInputError("Choose a period, or a visit to start from.")
    first = whole_number(chosen["visit"], "The starting visit must be a whole number.") if chosen.get("visit") else None
    return sequence_of(reader.resolver, chosen.get("from"), chosen.get("to"), first)


async def _open(request: web.Request, visits: list[StoredVisit]) -> ReplayWindow:
    """Returns once the window is there, so that a browser that fails to start is reported."""
    reader, opened, stack = request[READER], request.app[_OPEN], contextlib.AsyncExitStack()
    opening = replay_window(reader.user, reader.resolver, visits, rendering_of=reader.library.visit_as_html)
    window = await stack.enter_async_context(opening)

    async def keep() -> None:
        async with stack:
            await window.browser.wait_closed()
        del opened[window]

    opened[window] = asyncio.create_task(keep())
    return window
