"""The manager's own scripts."""

from importlib.resources import files

from aiohttp import web

routes = web.RouteTableDef()

_SCRIPTS = {file.name: file for file in files("revoir.web").joinpath("static").iterdir() if file.name.endswith(".js")}


@routes.get("/static/{name}")
async def script(request: web.Request) -> web.Response:
    file = _SCRIPTS.get(request.match_info["name"])
    if file is None:
        raise web.HTTPNotFound
    return web.Response(text=file.read_text("utf-8"), content_type="text/javascript")
