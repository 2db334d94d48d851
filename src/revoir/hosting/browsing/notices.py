"""Revoir's own messages in the browser, each in a tab of its own, so that no live page is ever altered.

They are written into a blank tab and not served, so they show even when the archive and the manager cannot work.
"""

import contextlib
from dataclasses import dataclass
from importlib import resources

import jinja2

from revoir.browser.cdp import CdpError, Session
from revoir.home.user import User
from revoir.hosting.browsing.first_run import QUESTION, accept_answer, introduction
from revoir.model.errors import RevoirError
from revoir.record.tap import Tap

NOTICE_URL = "about:blank#revoir"

_WIDTH, _HEIGHT, _MARGIN = 560, 320, 24
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "assets"), autoescape=True)


@dataclass(frozen=True)
class Notice:
    root: Session
    target_id: str
    session: Session

    async def close(self) -> None:
        """Leaves the tab alone if the user has closed it or taken it elsewhere."""
        with contextlib.suppress(CdpError):
            if (await self.session.call("Target.getTargetInfo"))["targetInfo"]["url"] == NOTICE_URL:
                await self.root.call("Target.closeTarget", targetId=self.target_id)


async def _show(root: Session, tap: Tap, html: str, **placement: object) -> Notice:
    target_id = (await root.call("Target.createTarget", url=NOTICE_URL, **placement))["targetId"]
    if target_id not in tap.tabs:
        raise CdpError("the tab has closed")
    session = tap.tabs[target_id].session
    await session.call("Page.setDocumentContent", frameId=target_id, html=html)
    return Notice(root, target_id, session)


async def show_stopped(root: Session, tap: Tap, problem: str) -> Notice:
    """A small window that does not take the keyboard from the page the user is typing in."""
    html = _TEMPLATES.get_template("stopped.html").render(problem=problem)
    return await _show(root, tap, html, newWindow=True, background=True, **await _corner(root, tap))


async def _corner(root: Session, tap: Tap) -> dict[str, int]:
    """The lower right of the window in use, clear of its tabs and address bar."""
    place = {"width": _WIDTH, "height": _HEIGHT}
    if tab := max(tap.tabs.values(), key=lambda tab: (tab.attention.visible, tab.attention.raised), default=None):
        with contextlib.suppress(CdpError):
            bounds = (await root.call("Browser.getWindowForTarget", targetId=tab.id))["bounds"]
            place["left"] = bounds["left"] + max(bounds["width"] - _WIDTH - _MARGIN, 0)
            place["top"] = bounds["top"] + max(bounds["height"] - _HEIGHT - _MARGIN, 0)
    return place


async def welcome(root: Session, tap: Tap, user: User, in_front: bool) -> None:
    """The first run's introduction, for a user with no terminal. It comes back at each start until it is answered."""
    html = _TEMPLATES.get_template("welcome.html").render(paragraphs=introduction(user), question=QUESTION)
    ask = resources.files(__package__).joinpath("assets/ask.js").read_text("utf-8")
    with contextlib.suppress(CdpError):  # The user closed the tab, or left it.
        notice = await _show(root, tap, html, background=not in_front)
        document = (await notice.session.call("Runtime.evaluate", expression="document"))["result"]["objectId"]
        complaint = ""
        while not user.settings().introduced:
            # Bound to this document, so a page that later takes the tab cannot answer.
            answer = await notice.session.call(
                "Runtime.callFunctionOn",
                objectId=document,
                functionDeclaration=ask,
                arguments=[{"value": complaint}],
                awaitPromise=True,
            )
            try:
                accept_answer(user, answer["result"]["value"])
            except RevoirError as error:
                complaint = str(error)
        await notice.close()
