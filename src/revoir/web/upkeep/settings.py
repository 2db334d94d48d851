"""Editing the settings."""

import asyncio
import json
from collections.abc import Mapping

from aiohttp import web

from revoir.api.upkeep.retention import DELETING_SETTINGS
from revoir.model.errors import BadInputError
from revoir.web.reader import READER, Reader
from revoir.web.responses import redirect, render, view
from revoir.web.upkeep.settings_form import changes_in, fields_of

routes = web.RouteTableDef()


@routes.get("/settings")
@view
def show(request: web.Request, reader: Reader) -> web.Response:
    return _page(request, {})


@routes.post("/settings")
async def save(request: web.Request) -> web.Response:
    form = {name: str(value) for name, value in (await request.post()).items()}
    return await asyncio.to_thread(_save, request, form)


def _save(request: web.Request, form: Mapping[str, str]) -> web.Response:
    library = request[READER].library
    try:
        settings = library.user.settings()
        changes = changes_in(form, settings)
        # The agreement names what it is to, so that a form that was edited after its preview gets another.
        asked = json.dumps({name: changes.get(name, getattr(settings, name)) for name in DELETING_SETTINGS})
        if form.get("agreed") != asked and (preview := library.plan_settings(changes)):
            return _page(request, form, preview=preview, asked=asked)
        library.change_settings(lambda settings: changes_in(form, settings))
    except BadInputError as error:
        return _page(request, form, str(error))
    return redirect("/settings?saved")


def _page(request: web.Request, form: Mapping[str, str], problem: str | None = None, **preview: object) -> web.Response:
    fields, is_saved = fields_of(request[READER].user.settings()), "saved" in request.query
    shown = {"fields": fields, "form": form, "problem": problem, "is_saved": is_saved, "preview": None} | preview
    return render(request, "settings.html", 400 if problem else 200, **shown)
