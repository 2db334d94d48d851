"""Where the browser keeps bodies until we collect them."""

import asyncio

from revoir.browser.cdp import CdpError, Command, Json, Session
from revoir.model import limits

_NAVIGATIONS = 20
_NAVIGATIONS_IF_NEVER_QUIET = 100
_QUIET_SECONDS = 1


def _sizes(total: int, each: int) -> Json:
    return {"maxTotalBufferSize": total, "maxResourceBufferSize": each, "maxPostDataSize": 64 * limits.KIB}


_DURABLE = _sizes(limits.BROWSER_BUFFER_BYTES, limits.BROWSER_BODY_BYTES)
_PROBE: Json = {"enableDurableMessages": "neither true nor false"}
NETWORK: tuple[Command, ...] = (
    # Each tab has a buffer of its own, sized by the first call alone. It is kept small, since tabs add up.
    ("Network.enable", _sizes(limits.TAB_BUFFER_BYTES, limits.TAB_BUFFER_BYTES)),
    # The network process has one for the whole browser: original bytes, which outlive their page.
    ("Network.enable", _DURABLE | {"enableDurableMessages": True}),
)


async def lacks_durable_buffer(session: Session) -> bool:
    """A browser passes over a parameter that it does not know, but refuses a wrong value for one that it does."""
    try:
        await session.call("Network.enable", **_PROBE)
    except CdpError:
        return False
    return True


class Renewal:
    """Keeps the network process from growing with the square of a tab's or frame's navigations.

    At each one, Chromium signs the target up for the durable buffer once more, and every later request then costs 32
    bytes for each time. Leaving and joining again ends that, and keeps the bodies. A request that starts in the instant
    between has only the tab's buffer, so it is done when the page is quiet.
    """

    def __init__(self, session: Session, root_frame: str) -> None:
        self._session, self._root_frame = session, root_frame
        self._navigations = 0
        self._is_quiet = False
        session.on("Page.frameNavigated", self._navigated)
        session.on("Network.requestWillBeSent", self._asked)

    def _navigated(self, event: Json) -> None:
        if event["frame"]["id"] == self._root_frame:
            self._navigations += 1
            if self._navigations == _NAVIGATIONS:
                self._session.connection.spawn(self._renew())

    def _asked(self, _: Json) -> None:
        self._is_quiet = False

    async def _renew(self) -> None:
        self._is_quiet = False
        while not self._is_quiet and self._navigations < _NAVIGATIONS_IF_NEVER_QUIET:
            self._is_quiet = True
            await asyncio.sleep(_QUIET_SECONDS)
        for is_enabled in (False, True):
            self._session.send("Network.enable", **_DURABLE, enableDurableMessages=is_enabled)
        self._navigations = 0
