"""A download bypasses the page, so its body is read from the file that the browser saved."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from revoir.browser.cdp import Json, Session
from revoir.model import limits
from revoir.model.addresses.urls import is_web, without_fragment
from revoir.model.errors import LimitError
from revoir.model.gaps import Cause, Gap, gap_from
from revoir.model.http.body import CHUNK_BYTES, Body
from revoir.model.values import Exchange, Kind, Request, Role
from revoir.record.tap.open_visit import Claim, TabVisit

_FOLLOWING_SECONDS = 0.5


class Downloads:
    """`owner` gives the visit that a frame's download of a URL belongs to, and its role there."""

    def __init__(self, root: Session, owner: Callable[[str, str], tuple[TabVisit, Role] | None]) -> None:
        self._root = root
        self._owner = owner
        self._answers: deque[Exchange] = deque(maxlen=20)
        self._expected_until = 0.0
        self._running: dict[str, tuple[Exchange, TabVisit, Claim]] = {}
        self._reading: set[asyncio.Task[object]] = set()
        root.on("Browser.downloadWillBegin", self._began)
        root.on("Browser.downloadProgress", self._progressed)
        root.send("Browser.setDownloadBehavior", behavior="default", eventsEnabled=True)

    @property
    def is_storing(self) -> bool:
        return bool(self._running or self._reading) or time.monotonic() < self._expected_until

    def may_follow(self, answer: Exchange) -> None:
        """A navigation was answered and then dropped, which is how a download begins."""
        self._answers.append(answer)
        self._expected_until = time.monotonic() + _FOLLOWING_SECONDS

    async def stop(self) -> None:
        while self._running:
            exchange, visit, claim = self._running.popitem()[1]
            visit.store(replace(exchange, error=Gap(Cause.DOWNLOAD_UNFINISHED)), claim)
        await asyncio.gather(*self._reading)

    def _began(self, event: Json) -> None:
        url = without_fragment(event["url"])
        if not is_web(url):
            return
        # For <a download>, the browser reports neither request nor response.
        exchange = Exchange(Request(url), self._root.connection.now(), Kind.OTHER, 200)
        if answer := next((answer for answer in self._answers if answer.request.url == url), None):
            self._answers.remove(answer)
            exchange = answer
        if owner := self._owner(event["frameId"], url):
            visit, role = owner
            kind = Kind.DOCUMENT if role is Role.SOURCE else Kind.OTHER
            self._running[event["guid"]] = (replace(exchange, kind=kind), visit, Claim(role))

    def _progressed(self, event: Json) -> None:
        if event["state"] == "inProgress" or event["guid"] not in self._running:
            return
        exchange, visit, claim = self._running.pop(event["guid"])
        if event["state"] != "completed":
            visit.store(replace(exchange, error=Gap(Cause.DOWNLOAD_CANCELLED)), claim)
        elif not event.get("filePath"):
            visit.store(replace(exchange, error=Gap(Cause.DOWNLOAD_NOT_FOUND)), claim)
        else:
            task = self._root.connection.spawn(store_download(exchange, visit, claim, Path(event["filePath"])))
            self._reading.add(task)
            task.add_done_callback(self._reading.discard)


async def store_download(exchange: Exchange, visit: TabVisit, claim: Claim, path: Path) -> None:
    try:
        visit.store(replace(exchange, body=await asyncio.to_thread(_read, path)), claim)
    except LimitError as error:
        visit.store(replace(exchange, error=gap_from(error)), claim)
    except OSError as error:
        visit.store(replace(exchange, error=Gap(Cause.DOWNLOAD_UNREADABLE, error.strerror or "")), claim)


def _read(path: Path) -> Body:
    if path.stat().st_size > limits.DOWNLOAD_BYTES:
        raise LimitError(f"the download is over the limit of {limits.DOWNLOAD_BYTES // limits.MIB} MiB")
    body = Body()
    with path.open("rb") as file:
        while data := file.read(CHUNK_BYTES):
            body.write(data)
    return body
