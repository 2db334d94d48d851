"""The manager's routes, put together behind the guard."""

import asyncio
from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler

from revoir.home.roster import Roster
from revoir.model import limits
from revoir.model.errors import BadInputError, DamageError, FileDamageError, NotStoredError, RevoirError
from revoir.web import rules
from revoir.web.forms import keep_typed
from revoir.web.guard.access import guard
from revoir.web.guard.exposure import Exposure
from revoir.web.guard.policies import add_headers
from revoir.web.guard.sign_in import Run
from revoir.web.json_api import routes as json_api
from revoir.web.json_api.answering import errors_as_json
from revoir.web.pages import page, search, statistics, tables, trails
from revoir.web.reader import EXPOSURE, READER, READERS, RUN, Reader
from revoir.web.responses import is_for_json_api, is_navigation, notice
from revoir.web.upkeep import account, forget, past, proxy_setup, purge, settings, status, transfer
from revoir.web.viewer import indexes, moments, pdf, replay, videos, viewer, window

_SCRIPTS = {file.name: file for file in files("revoir.web").joinpath("static").iterdir() if file.name.endswith(".js")}


def make_app(run: Run, readers: Roster[Reader], exposure: Exposure) -> web.Application:
    middlewares = [errors_as_json, guard, _explain_errors, keep_typed, _salvage]
    app = web.Application(middlewares=middlewares, client_max_size=limits.FORM_BYTES)
    app[RUN], app[READERS], app[EXPOSURE] = run, readers, exposure
    app.cleanup_ctx.append(window.windows)
    app.cleanup_ctx.append(transfer.waiting_files)
    app.on_response_prepare.append(add_headers)
    app.router.add_get("/static/{name}", _script)
    reading = (page, search, statistics, tables, trails)
    upkeep = (account, forget, past, proxy_setup, purge, settings, status, transfer)
    viewing = (indexes, moments, pdf, replay, videos, viewer, window)
    for module in (*reading, *upkeep, *viewing, rules, json_api):
        app.add_routes(module.routes)
    return app


@web.middleware
async def _salvage(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except FileDamageError:
        await asyncio.to_thread(request[READER].library.salvage_in_use)
    if request.method not in ("GET", "HEAD") or request.writer.output_size:
        raise RevoirError("the archive's file was damaged, and has been salvaged. Try again.")
    return await handler(request)


@web.middleware
async def _explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPNotFound:
        code, title, message = 404, "Nothing here", "Revoir has no page at this address."
        message += " /api/v1/openapi.json lists the routes." if is_for_json_api(request) else ""
    except NotStoredError as error:
        code, title, message = 404, "Not stored", str(error)
    except BadInputError as error:
        code, title, message = 400, "That cannot be done", str(error)
    except DamageError as error:
        code, title, message = 500, "This is damaged", str(error)
    except RevoirError as error:
        code, title, message = 500, "Something went wrong", str(error)
    return notice(request, code, title, message, *([("All pages", "/")] if is_navigation(request) else []))


async def _script(request: web.Request) -> web.Response:
    file = _SCRIPTS.get(request.match_info["name"])
    if file is None:
        raise web.HTTPNotFound
    return web.Response(text=file.read_text("utf-8"), content_type="text/javascript")
