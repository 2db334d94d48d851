"""A body taken piece by piece as the page reads it: the only way to keep one that is cut short or never ends."""

import asyncio
import base64
import time
from collections.abc import Callable

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model import limits
from revoir.model.errors import LimitError
from revoir.model.gaps import BodyLimitError, Cause, Gap, gap_from
from revoir.model.http.body import Body
from revoir.model.text import human_size
from revoir.record.backlog import PAUSED, Backlog


class Stream:
    """`body` is the start of the real body with no hole in it, or None."""

    def __init__(self, session: Session, request_id: str, is_allowed: Callable[[], bool]) -> None:
        self._is_allowed = is_allowed
        self.limit = limits.BODY_BYTES
        self.body: Body | None = None
        self.error: Gap | None = None
        self.backlog = Backlog()
        self._unsent = 0
        self._early: list[bytes] | None = []
        self.started = session.call("Network.streamResourceContent", requestId=request_id)
        self.started.add_done_callback(self._start)

    def received(self, event: Json) -> None:
        if "data" not in event:
            self._unsent += event["dataLength"]
        elif self._early is not None:
            self._early.append(base64.b64decode(event["data"]))
        else:
            self._write(base64.b64decode(event["data"]))

    def _start(self, answer: "asyncio.Future[Json]") -> None:
        early, self._early = self._early or [], None
        if answer.cancelled() or isinstance(answer.exception(), CdpError):
            return
        buffered = base64.b64decode(answer.result()["bufferedData"])
        if len(buffered) == self._unsent:  # Else the page read the first piece before we asked, and it is gone.
            self.body = Body()
            for data in (buffered, *early):
                self._write(data)

    def _write(self, data: bytes) -> None:
        if self.body is None or self.error:
            return
        if not self._is_allowed():  # It may outlast the pause, and would then be stored with all that came during it.
            self.body, self.error = self.body if self.body.size else None, PAUSED
            return
        try:
            if self.body.size + len(data) > self.limit:
                raise BodyLimitError(Cause.OVER_STREAM_LIMIT, human_size(self.limit))
            self.body.write(data)
            self.backlog.add(data, time.monotonic())
        except (LimitError, OSError) as error:
            self.body, self.error = None, gap_from(error)
