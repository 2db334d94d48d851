"""Importing uploaded files, and exporting: first what the file would hold, then its writing, then one download."""

import asyncio
import secrets
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, cast
from urllib.parse import unquote

from aiohttp import web

from revoir.api.base import json_text
from revoir.api.transfer import FORMATS, ExportPlan, ImportedFile
from revoir.home.scratch import scratch_folder
from revoir.model import limits
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.http.body import SealedFile
from revoir.model.tally import ImportTally
from revoir.model.text import counted, human_size, printable
from revoir.web.forms import Form, form_view, read_form, selected_ids
from revoir.web.reader import READER, Reader
from revoir.web.reporting import Progress, Report, reported
from revoir.web.responses import render, view

routes = web.RouteTableDef()

_WAITING_SECONDS = 60


@dataclass(frozen=True, slots=True)
class _Written:
    """Closing `folder` deletes the file."""

    owner: str
    path: Path
    folder: ExitStack


_WAITING = web.AppKey("exports", dict[str, _Written])


@routes.get("/transfer")
@view
def transfer(request: web.Request, _: Reader) -> web.Response:
    return render(request, "transfer.html", where=request.query.get("where", ""))


@routes.post("/import")
async def import_upload(request: web.Request) -> web.StreamResponse:
    progress = Progress()

    def work() -> Report:
        outcome = run()
        remarks = list(map(printable, outcome.tally.remarks))
        return {"error" if outcome.problem else "message": printable(outcome.line), "remarks": remarks}

    async with _uploaded(request, "restore" in request.query, progress) as run:
        return await reported(request, progress, work)


async def import_as_json(request: web.Request) -> web.Response:
    if request.query_string not in ("", "restore=true", "restore=false"):
        raise BadInputError("the only parameter is `restore`, which is true or false.")
    async with _uploaded(request, request.query.get("restore") == "true", Progress()) as run:
        outcome = await asyncio.to_thread(run)
    if outcome.problem:
        raise BadInputError(outcome.line)
    return web.json_response(outcome, dumps=json_text)


@asynccontextmanager
async def _uploaded(
    request: web.Request, restore: bool, progress: Progress
) -> AsyncIterator[Callable[[], ImportedFile]]:
    """Gives what imports the body. The file's name and passphrase come in headers, to stay out of URLs."""
    reader, name = request[READER], unquote(request.headers.get("X-Revoir-Name", "the file"))
    passphrase = unquote(request.headers.get("X-Revoir-Passphrase", "")) or None
    with closing(SealedFile(reader.user.folder, name)) as upload:
        await _receive(request, upload, name)
        file = cast(BinaryIO, upload)
        yield lambda: reader.library.import_files(file, restore=restore, passphrase=passphrase, progress=progress)[0]


async def waiting_files(app: web.Application) -> AsyncIterator[None]:
    waiting = app[_WAITING] = {}
    yield
    for key in list(waiting):
        _discard(waiting, key)


@routes.post("/export")
@form_view
def preview(form: Form, reader: Reader) -> web.Response:
    return _preview(form.request, reader, _asked(form))


def preview_selection(reader: Reader, page_ids: list[int], form: Form) -> web.Response:
    asked = {"where": form.text("where")} if form.all("all_matching") else {"pages": " ".join(map(str, page_ids))}
    return _preview(form.request, reader, asked)


@routes.post("/export/write")
async def write(request: web.Request) -> web.StreamResponse:
    form, reader, progress = await read_form(request), request[READER], Progress()
    if (ending := form.text("format")) not in [one.ending for one in FORMATS]:
        raise BadInputError(f"the formats are {', '.join(one.ending for one in FORMATS)}.")
    waiting, key, loop = request.app[_WAITING], secrets.token_urlsafe(), asyncio.get_running_loop()

    def work() -> Report:
        with ExitStack() as stack:
            path = stack.enter_context(scratch_folder(reader.user)) / f"revoir-{date.today()}{ending}"
            report = reader.library.despite_damage(lambda: _write(form, reader, path, progress))
            waiting[key] = _Written(reader.user.name, path, stack.pop_all())
        return report | {"download": f"/export/file?key={key}"}

    try:
        return await reported(request, progress, work)
    finally:
        loop.call_later(_WAITING_SECONDS, _discard, waiting, key)


@routes.get("/export/file", allow_head=False)
async def download(request: web.Request) -> web.StreamResponse:
    waiting, key = request.app[_WAITING], request.query.get("key", "")
    if key not in waiting or waiting[key].owner != request[READER].user.name:
        raise NotStoredError("That export has been downloaded, or has expired. Export again.")
    written = waiting.pop(key)
    with written.folder, written.path.open("rb") as file, suppress(ConnectionError):
        response = web.StreamResponse(headers={"Content-Disposition": f'attachment; filename="{written.path.name}"'})
        response.content_type, response.content_length = "application/octet-stream", written.path.stat().st_size
        await response.prepare(request)
        while block := await asyncio.to_thread(file.read, limits.MIB):
            await response.write(block)
    return response


async def _receive(request: web.Request, upload: SealedFile, name: str) -> None:
    if "Content-Encoding" in request.headers:  # It would be expanded with no bound.
        raise BadInputError(f"{name}: send the file as it is, with no Content-Encoding.")
    try:
        async for block in request.content.iter_chunked(limits.MIB):
            spare = shutil.disk_usage(request[READER].user.folder).free - limits.DISK_RESERVE_BYTES
            if spare < max(len(block), (request.content_length or 0) - upload.size):
                raise BadInputError(f"{name}: the disk has no room for the upload. `revoir import` needs no copy.")
            await asyncio.to_thread(upload.append, block)
    except OSError as error:
        raise BadInputError(f"{name}: the upload failed: {error.strerror or error}.") from None


def _discard(waiting: dict[str, _Written], key: str) -> None:
    if written := waiting.pop(key, None):
        written.folder.close()


def _preview(request: web.Request, reader: Reader, asked: dict[str, str]) -> web.Response:
    plan = reader.library.plan_export(**_selection(asked))
    if not plan.pages and not plan.is_whole:
        raise NotStoredError("No page matches, so there is nothing to export.")
    return render(request, "export.html", plan=plan, asked=asked, is_encrypted=reader.library.is_encrypted)


def _write(form: Form, reader: Reader, path: Path, progress: Progress) -> Report:
    answers, selection = form.all("without_signed_in"), _selection(_asked(form))
    file = reader.library.export(
        path,
        **selection,
        without_signed_in=any(answer != "no" for answer in answers) if answers else None,
        plain=bool(form.all("plain")),
        review=partial(_check_consent, form),
        progress=progress,
    )
    tally = ImportTally()  # It shortens a long list of warnings.
    tally.add(ImportTally(warnings=file.warnings))
    message = f"{path.name}: {counted(file.pages, 'page')}, {human_size(file.size)}"
    return {"message": message, "remarks": list(map(printable, tally.remarks))}


def _check_consent(form: Form, plan: ExportPlan) -> None:
    if not plan.holds_signed_in:
        return
    # A page may have been recorded signed in since the user was told how many were.
    if plan.signed_in and form.all("signed_in") != [str(plan.signed_in)]:
        raise BadInputError(f"{counted(plan.signed_in, 'page')} now count as signed in. Begin the export again.")
    is_web_archive = any(one.is_web_archive for one in plan.formats if one.ending == form.text("format"))
    if is_web_archive and not form.all("without_signed_in"):
        raise BadInputError("Choose whether to include or leave out what was recorded while signed in.")


def _asked(form: Form) -> dict[str, str]:
    return {name: value.strip() for name, value in form.pairs if name in ("where", "during", "pages")}


def _selection(asked: dict[str, str]) -> dict[str, Any]:
    page_ids = selected_ids(asked["pages"].split()) if "pages" in asked else None
    return {"where": asked.get("where") or None, "page_ids": page_ids, "during": asked.get("during") or None}
