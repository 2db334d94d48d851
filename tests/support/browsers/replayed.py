"""A real replay window, driven from synchronous tests."""

import os
import tempfile
from contextlib import suppress
from unittest import mock

from revoir.api.library import Library
from revoir.archive.archive import Archive
from revoir.browser.cdp import CdpError
from revoir.model.moments import LATEST
from revoir.replay.resolver import Resolver
from revoir.replay.window.window import replay_window
from tests.support.browsers.browser import DrivenBrowser, browser_script
from tests.support.command import wait_for


class ReplayWindow(DrivenBrowser):
    """On the latest visits to `urls`. `wrapper` writes the script for REVOIR_BROWSER into a folder."""

    def __init__(self, user, *urls, moment=None, wrapper=lambda folder: browser_script(folder, "--headless")):
        super().__init__()
        self._user, self._urls, self._moment, self._wrapper = user, urls, moment, wrapper

    async def _start(self):
        folder = self._stack.enter_context(tempfile.TemporaryDirectory())
        self.archive = self._stack.enter_context(Archive.open(self._user.archive_path))
        visits = [Resolver(self.archive).page(url, self._moment or LATEST) for url in self._urls]
        as_html = self._stack.enter_context(Library(self._user)).visit_as_html
        with mock.patch.dict(os.environ, REVOIR_BROWSER=str(self._wrapper(folder))):
            opening = replay_window(self._user, Resolver(self.archive), visits, self._moment, rendering_of=as_html)
            self.window = await self._stack.enter_async_context(opening)
        self.browser = self.window.browser

    @property
    def gaps(self):
        return {(gap.label, gap.url) for gap in tuple(self.window.gaps)}

    @property
    def overview_title(self):
        """Empty while that tab loads."""
        targets = self.call("Target.getTargets")["targetInfos"]
        return "".join(one["title"] for one in targets if one["url"] == self.window.panel.url)

    def ask(self, expression):
        return self.evaluate(self.window.tabs.front.session, expression)

    def until(self, expression):
        def value():
            with suppress(CdpError):  # The document is being replaced.
                return self.ask(f"try {{ {expression} }} catch {{}}")

        return wait_for(value, 30)

    def loaded(self, url):
        self.until(f"location.href === {url!r} && document.readyState === 'complete'")

    def go(self, url, arrives_at=None):
        """As by the address bar."""
        self.call("Page.navigate", self.window.tabs.front.session, url=url)
        self.loaded(arrives_at or url)
