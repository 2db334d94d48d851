"""Long work that reports while it runs, as one JSON object to a line. It stops when its client goes away."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import web

from revoir.model.errors import RevoirError

Report = dict[str, object]

_EVERY_SECONDS = 0.25


class StoppedError(RevoirError):
    """The work was stopped on request."""


@dataclass(slots=True)
class Progress:
    """The working thread calls it. Any other may read it, or set `is_stopped`."""

    done: int = 0
    total: int = 0
    is_stopped: bool = False

    def __call__(self, done: int, total: int) -> None:
        if self.is_stopped:
            raise StoppedError("stopped before the end.")
        self.done, self.total = done, total


async def reported(request: web.Request, progress: Progress, work: Callable[[], Report]) -> web.StreamResponse:
    """Lines give `done` and `total`. The last is the work's own report, or an `error`."""
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    await response.prepare(request)
    working = asyncio.ensure_future(asyncio.to_thread(_attempt, work))
    try:
        with suppress(ConnectionError):
            while not (await asyncio.wait([working], timeout=_EVERY_SECONDS))[0]:
                await response.write(_line({"done": progress.done, "total": progress.total}))
            await response.write(_line(working.result()))
    finally:
        progress.is_stopped = True
        await asyncio.wait([working])  # The caller is about to close its files.
    return response


def _attempt(work: Callable[[], Report]) -> Report:
    try:
        return work()
    except (RevoirError, OSError) as error:
        return {"error": str(error)}


def _line(report: Report) -> bytes:
    return json.dumps(report).encode() + b"\n"
