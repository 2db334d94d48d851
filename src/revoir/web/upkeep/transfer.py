"""Importing uploaded files, and the page that also begins an export."""

import asyncio
import shutil
from contextlib import closing
from typing import BinaryIO, cast
from urllib.parse import unquote

from aiohttp import web

from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.http.body import SealedFile
from revoir.model.text import printable
from revoir.web.reader import READER, Reader
from revoir.web.reporting import Progress, Report, reported
from revoir.web.responses import render, view

routes = web.RouteTableDef()


@routes.get("/transfer")
@view
def transfer(request: web.Request, _: Reader) -> web.Response:
    return render(request, "transfer.html", where=request.query.get("where", ""))


@routes.post("/import")
async def import_upload(request: web.Request) -> web.StreamResponse:
    """The body is the file. Its name and passphrase come in headers, to stay out of URLs."""
    reader, progress = request[READER], Progress()
    name = unquote(request.headers.get("X-Revoir-Name", "the file"))
    passphrase = unquote(request.headers.get("X-Revoir-Passphrase", "")) or None
    restore = "restore" in request.query

    def work() -> Report:
        file = cast(BinaryIO, upload)
        [outcome] = reader.library.import_files(file, restore=restore, passphrase=passphrase, progress=progress)
        remarks = list(map(printable, outcome.tally.remarks))
        return {"error" if outcome.problem else "message": printable(outcome.line), "remarks": remarks}

    with closing(SealedFile(reader.user.folder, name)) as upload:
        await _receive(request, upload, name)
        return await reported(request, progress, work)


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
