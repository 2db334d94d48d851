"""Scrolls through a page as a reader would, so that it loads what it holds back until it is seen."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from importlib.resources import files

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model import limits

_WORLD = "revoir-scrolling"
_AWAITED = ("Image", "Font", "Stylesheet", "Script", "Fetch", "XHR")
_PATIENCE_SECONDS = 3  # A request that takes longer may be a stream, and no longer holds up the next screen.
_ROUNDS = 3  # A script, then its data, then their pictures.
_RETURN_SECONDS = 5
_POLL_SECONDS = 0.02


async def scroll_through(session: Session, seconds: float = limits.SCROLLED_SECONDS) -> str | None:
    """Shows each screen of a tab's page and of its large scrolling parts, and then goes back to where it was.

    If a limit may have left something unloaded, gives a phrase that says so. It waits for each screen's requests only
    if the session has `Network` enabled. A page that leaves or crashes ends it early.
    """
    with contextlib.suppress(CdpError), _requests(session) as requests:
        seconds, scroller, shortfall = min(seconds, limits.SCROLLED_SECONDS), None, None
        try:
            async with asyncio.timeout(seconds):
                scroller = await _Scroller.install(session)
                if not await _reach_end(scroller, requests):
                    shortfall = f"scrolling stopped after {limits.SCROLLED_SCREENS} screens"
                await scroller.call("loadLazyPictures")
                await requests.answered()
        except TimeoutError:
            shortfall = f"scrolling stopped after {seconds:.0f} s"
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_RETURN_SECONDS):
                if scroller and not await scroller.call("finish") and not requests.count:
                    return None  # It is merely long.
        return shortfall
    return None


async def _reach_end(scroller: "_Scroller", requests: "_Requests") -> bool:
    for _ in range(limits.SCROLLED_SCREENS):
        before = requests.count
        if not await scroller.call("step"):
            return True
        for _ in range(_ROUNDS):  # Some loaders cancel a picture that leaves the screen.
            if requests.count == before:
                break
            before = requests.count
            await requests.answered()
            await scroller.call("draw")
    return False


class _Scroller:
    """Calls to scrolling.js."""

    def __init__(self, session: Session, handle: str) -> None:
        self._session, self._handle = session, handle

    @classmethod
    async def install(cls, session: Session) -> "_Scroller":
        frame_id = (await session.call("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        world = await session.call("Page.createIsolatedWorld", frameId=frame_id, worldName=_WORLD)
        script = (files(__package__) / "scrolling.js").read_text("utf-8")
        made = await session.call("Runtime.evaluate", expression=script, contextId=world["executionContextId"])
        return cls(session, made["result"]["objectId"])

    async def call(self, name: str) -> bool:
        answer = await self._session.call(
            "Runtime.callFunctionOn",
            objectId=self._handle,
            functionDeclaration=f"function () {{ return this.{name}(); }}",
            awaitPromise=True,
        )
        return answer["result"].get("value") is True


class _Requests:
    def __init__(self) -> None:
        self.count = 0
        self._open: dict[str, float] = {}

    def began(self, event: Json) -> None:
        if event.get("type") in _AWAITED and not event["request"]["url"].startswith("data:"):
            self.count += 1
            self._open[event["requestId"]] = time.monotonic()

    def ended(self, event: Json) -> None:
        self._open.pop(event["requestId"], None)

    async def answered(self) -> None:
        """For those that are open now: a page that polls always has another."""
        awaited, until = set(self._open), max(self._open.values(), default=0) + _PATIENCE_SECONDS
        while not awaited.isdisjoint(self._open) and time.monotonic() < until:
            await asyncio.sleep(_POLL_SECONDS)
        for request_id in awaited:
            self._open.pop(request_id, None)


@contextlib.contextmanager
def _requests(session: Session) -> Iterator[_Requests]:
    requests = _Requests()
    handlers = {
        "Network.requestWillBeSent": requests.began,
        "Network.loadingFinished": requests.ended,
        "Network.loadingFailed": requests.ended,
    }
    for event, handler in handlers.items():
        session.on(event, handler)
    try:
        yield requests
    finally:
        for event, handler in handlers.items():
            session.off(event, handler)
