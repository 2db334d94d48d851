"""The status in full, the summary that every view keeps current, and the pause button."""

from aiohttp import web

from revoir.api.base import as_json
from revoir.model import limits
from revoir.web.forms import Form, form_view
from revoir.web.reader import Reader
from revoir.web.responses import redirect, render, view

routes = web.RouteTableDef()


@routes.get("/status")
@view
def in_full(request: web.Request, reader: Reader) -> web.Response:
    if "application/json" in request.headers.get("Accept", ""):
        return web.json_response(as_json(reader.library.status()))
    folder, encrypted = str(reader.user.archive_path.parent), reader.library.is_encrypted
    return render(request, "status.html", folder=folder, encrypted=encrypted, days=limits.ERROR_DAYS)


@routes.get("/status/summary")
@view
def summary(request: web.Request, reader: Reader) -> web.Response:
    return render(request, "status_summary.html")


@routes.post("/status/paused")
@form_view
def set_paused(form: Form, reader: Reader) -> web.Response:
    reader.library.change_settings({"paused": dict(form.pairs).get("paused", "")})
    return redirect(form.request.headers.get("Referer", "/status"))  # The guard has refused any other origin.


@routes.post("/status/clear-errors")
@view
def clear_errors(request: web.Request, reader: Reader) -> web.Response:
    reader.library.clear_errors()
    return redirect("/status")
