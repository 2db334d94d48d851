"""A download passes no page and no filter, so the browser is asked where it has saved the file."""

import asyncio
import contextlib
import time
from dataclasses import replace
from pathlib import Path

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model.gaps import Cause, Gap
from revoir.model.values import Exchange, Role
from revoir.record.tap.network.downloads import store_download
from revoir.record.tap.open_visit import Claim, TabVisit

_STEP_SECONDS = 1
_CHOOSING_SECONDS = 120  # Firefox lists a download only once the user has said where it goes.


class ExtensionDownloads:
    def __init__(self, root: Session) -> None:
        self._root = root
        self._running: dict[asyncio.Task[object], tuple[Exchange, TabVisit]] = {}

    def follow(self, answer: Exchange, visit: TabVisit) -> None:
        """It was a page's answer, and the browser has shown nothing of it."""
        task = self._root.connection.spawn(self._keep(answer, visit))
        self._running[task] = (answer, visit)
        task.add_done_callback(lambda _: self._running.pop(task, None))

    def end_open(self, cause: Gap) -> None:
        while self._running:
            task, (answer, visit) = self._running.popitem()
            if task.cancel():
                visit.store(replace(answer, error=cause), Claim(Role.EXTRA))

    async def _keep(self, answer: Exchange, visit: TabVisit) -> None:
        if (found := await self._ended(answer)).get("state") == "complete":
            await store_download(answer, visit, Claim(Role.EXTRA), Path(found["path"]))
        else:
            cause = Cause.DOWNLOAD_CANCELLED if found else Cause.DOWNLOAD_NOT_GIVEN
            visit.store(replace(answer, error=Gap(cause)), Claim(Role.EXTRA))

    async def _ended(self, answer: Exchange) -> Json:
        """Empty if the browser lists no such download."""
        deadline = time.monotonic() + _CHOOSING_SECONDS
        with contextlib.suppress(CdpError):
            while True:
                found = await self._root.call("Download.find", url=answer.request.url, askedAt=answer.seen / 1000)
                if found.get("state") != "in_progress" and (found or time.monotonic() > deadline):
                    return found
                await asyncio.sleep(_STEP_SECONDS)
        return {}
