"""Recording one user's traffic: which exchanges get a `Tee`, and waiting until they are stored.

Call everything from one thread, the relay's.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager

from revoir.archive.archive import Archive
from revoir.model import moments
from revoir.model.addresses.urls import normalised, without_fragment
from revoir.model.gaps import Cause, Gap
from revoir.model.http import purposes
from revoir.model.http.headers import Headers, without
from revoir.model.values import Kind, Request
from revoir.proxy.past.origins import asking_origin
from revoir.proxy.recording.grouping import Placement
from revoir.proxy.recording.sharing import Sharing
from revoir.proxy.recording.socket_tee import SocketTee
from revoir.proxy.recording.tee import Tee, TeeContext, never_raises
from revoir.record.open_socket import UnplacedSocket
from revoir.record.recorder import Recorder

_DECODING_AWAITED_SECONDS = 1
_PACING_STEPS = 25
_PACING_STEP_SECONDS = 0.02
_UNSEEN_PAGE_LASTS = 600 * moments.SECOND
_FOR_THE_PROXY = ("proxy-authorization", "proxy-connection")


class Recording(TeeContext):
    """One for each user. Close it before the recorder."""

    def __init__(
        self,
        recorder: Recorder,
        archive: Archive,
        clock: Callable[[], int] = moments.now,
        sharing: Sharing | None = None,
    ) -> None:
        super().__init__(recorder, archive, clock, sharing)
        self._sockets: set[UnplacedSocket] = set()
        self._unseen_tunnels: Counter[str] = Counter()
        self._unseen_until: dict[str, int] = {}

    @never_raises
    def begin(self, address: str, request: Request) -> Tee | None:
        """None if the exchange is not to be recorded."""
        if purposes.is_websocket(request.headers) or not (place := self._placed(address, request)):
            return None
        self.open.add(tee := Tee(self, place))
        return tee

    @never_raises
    def begin_socket(self, address: str, request: Request, answered: Headers) -> SocketTee | None:
        """Once the origin has accepted it. None if it is not to be recorded."""
        if not UnplacedSocket.is_allowed_from(self.recorder, request) or not (place := self._placed(address, request)):
            return None
        log = UnplacedSocket(self.recorder, self.referrers, place.request, answered, place.visit, place.seen)
        self._sockets.add(log)
        return SocketTee(log, answered, place.visit, self.clock, self.recorder.report_fault)

    @never_raises
    def sweep_sockets(self) -> None:
        """Call it a few times a second."""
        self._sockets = {log for log in self._sockets if not log.sweep(self.clock())}

    def _placed(self, address: str, request: Request) -> Placement | None:
        if not (url := normalised(request.url)):
            return None
        request = Request(without_fragment(url), request.method, without(request.headers, _FOR_THE_PROXY))
        place = self.grouping.asked(address, request, self.clock())
        if place is None and purposes.kind_asked(request) is Kind.DOCUMENT:
            self._unseen_until[address] = self.clock() + _UNSEEN_PAGE_LASTS
        if place and self._may_be_of_unseen_page(address, place):
            place = None
        kind = place.kind if place else purposes.kind_asked(request)
        self.referrers.note_request(request.url, kind, is_recorded=place is not None)
        return place

    @contextmanager
    def unseen_tunnel(self, address: str) -> Iterator[None]:
        """While a client has a tunnel to an excluded site."""
        self._unseen_tunnels[address] += 1
        try:
            yield
        finally:
            self._unseen_tunnels[address] -= 1
            self._unseen_until[address] = self.clock() + _UNSEEN_PAGE_LASTS

    def _may_be_of_unseen_page(self, address: str, place: Placement) -> bool:
        """A page can hide that it is the one who asks, so a component with no page may be an excluded page's."""
        if not (self._unseen_tunnels[address] or self._unseen_until.get(address, 0) > place.seen):
            return False
        is_component = place.kind is not Kind.DOCUMENT and purposes.is_from_browser(place.request)
        return is_component and not place.owner and asking_origin(place.request.headers) is None

    async def pace(self) -> None:
        """Holds a new request back, briefly, while clients fetch faster than a working archive stores."""
        for _ in range(_PACING_STEPS):
            if not self.recorder.is_behind:
                return
            await asyncio.sleep(_PACING_STEP_SECONDS)

    @property
    def is_idle(self) -> bool:
        """For any thread. An exchange passes these stages in this order, and enters each before it leaves the last."""
        is_busy = self.open or ((last := self._last_decoding) and not last.done())
        return not is_busy and self.recorder.is_idle

    async def catch_up(self) -> None:
        """For a client that reads from the archive what it has just fetched."""
        if (decoding := self._last_decoding) and not decoding.done():
            await asyncio.to_thread(wait, [decoding], _DECODING_AWAITED_SECONDS)
        if not self.recorder.is_idle:
            await asyncio.to_thread(self.recorder.catch_up)

    def flush(self) -> None:
        """Waits until every exchange that has ended is stored."""
        self._decoder.submit(lambda: None).result()
        self.recorder.flush()

    def close(self) -> None:
        """Hands the recorder what has come so far of exchanges that are still open, such as endless streams."""
        for tee in list(self.open):
            tee.end(Gap(Cause.PROXY_STOPPED))
        for log in self._sockets:
            log.end(Gap(Cause.PROXY_STOPPED))
        self._decoder.shutdown()
