"""Revoir as a user runs it, in processes of its own, with Playwright as the user's hands and eyes."""

import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

from revoir.home.user import User
from revoir.model.addresses.urls import page_url
from revoir.web.addresses import at_moment
from tests.support.browsers.browser import REAL_BROWSER, TEST_FLAGS, TRUST_TEST_CERTIFICATES, browser_script
from tests.support.command import Revoir, wait_for

WINDOW = "--window-size=1280,900"
LINK = re.compile(r"http://\S+(?=\n)")


class Installation(Revoir):
    """The `revoir` command with a home and a headless browser in `folder`."""

    def __init__(self, folder, playwright):
        self._folder, self._chromium = Path(folder), playwright.chromium
        self.user = User(self._folder / "home")
        self.user.change_settings(introduced=True)
        # Revoir keeps its pipe; the port is for Playwright.
        script = browser_script(self._folder, "--headless", "--remote-debugging-port=0", WINDOW)
        super().__init__(self.user.home, REVOIR_BROWSER=str(script))

    @contextmanager
    def browsing(self):
        """A new tab of `revoir browse`, which ends as by Ctrl-C."""
        port_file = self.user.profile_path / "DevToolsActivePort"
        port_file.unlink(missing_ok=True)
        with self._running(["browse"], signal.SIGINT) as output:
            manager = urljoin(wait_for(lambda: LINK.search(output()))[0], "/")
            port = wait_for(lambda: port_file.exists() and port_file.read_text().split())[0]
            browser = self._chromium.connect_over_cdp(f"http://127.0.0.1:{port}")
            # Revoir's own tab would otherwise open in front of ours.
            root = browser.new_browser_cdp_session()
            wait_for(lambda: manager in [target["url"] for target in root.send("Target.getTargets")["targetInfos"]])
            yield browser.contexts[0].new_page()

    @contextmanager
    def replaying(self, url, *options):
        """The tab of `revoir open --interactive` that shows `url`."""
        with self._running(["open", url, "--interactive", *options], signal.SIGTERM) as output:
            wait_for(lambda: "Replaying" in output())
            [port_file] = self.user.folder.glob("*/profile/DevToolsActivePort")
            browser = self._chromium.connect_over_cdp(f"http://127.0.0.1:{port_file.read_text().split()[0]}")
            root = browser.new_browser_cdp_session()

            def shown():
                root.send("Browser.getVersion")  # Playwright hears of changes only during a call.
                tabs = (page for context in browser.contexts for page in context.pages)
                return next((page for page in tabs if page.url.startswith(urljoin(url, "/"))), None)

            yield wait_for(shown)

    @contextmanager
    def serving(self, *options):
        """The link that signs a browser in to `revoir serve`."""
        with self._running(["serve", "--port", "0", *options], signal.SIGTERM) as output:
            yield wait_for(lambda: LINK.search(output()))[0]

    @contextmanager
    def viewing(self):
        """A tab signed in to `revoir serve`, in a browser that has never seen the recorded sites."""
        options = {"args": [*TEST_FLAGS, *TRUST_TEST_CERTIFICATES], "ignore_default_args": ["--hide-scrollbars"]}
        with self.serving() as link, self._chromium.launch(executable_path=REAL_BROWSER, **options) as browser:
            page = browser.new_context().new_page()
            page.goto(link)
            yield page

    @contextmanager
    def _running(self, arguments, stop):
        log = self._folder / f"{arguments[0]}.log"
        with log.open("wb") as sink:
            process = self.start(*arguments, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink)

        def output():
            assert process.poll() is None, log.read_text()
            return log.read_text()

        try:
            yield output
        finally:
            process.send_signal(stop)
            try:
                process.wait(60)
            finally:
                process.kill()
        assert process.returncode == 0, log.read_text()


def viewer_address(manager, url):
    return urljoin(manager, "/") + at_moment("last", page_url(url)).removeprefix("/")


def open_in_viewer(page, url):
    """Shows the latest visit to `url` in a tab from `Installation.viewing`."""
    response = page.goto(viewer_address(page.url, url))
    assert response.ok, f"{url}: {page.inner_text('body')}"
