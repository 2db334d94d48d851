"""The user's own browser with the extension in it, started as a user starts it, and driven as a user drives it."""

import base64
import io
import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from unittest import mock

import psutil
import pytest
from PIL import Image

from revoir.archive.archive import Archive
from revoir.archive.bodies.pieces import OPEN
from revoir.home.error_log import ErrorLog
from revoir.home.user import User
from revoir.hosting.extension.folder import BrowserFamily, extension_id
from revoir.hosting.extension.installing import ExtensionSetup
from revoir.model.values import Role
from tests.support.browsers.browser import DrivenBrowser
from tests.support.browsers.marionette import Marionette, MarionetteError
from tests.support.browsers.rendered import PlainTab
from tests.support.command import wait_for

_FIREFOXES = ("firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox")
FIREFOX = next(filter(shutil.which, _FIREFOXES), None)
WINDOW = (1280, 900)
_CLOSED_PORT = 9
FIREFOX_PREFERENCES = {
    # Every name leads to loopback, and Firefox's own requests go nowhere.
    "network.dns.forceResolve": "127.0.0.1",
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": _CLOSED_PORT,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": _CLOSED_PORT,
    "network.proxy.no_proxies_on": ".test, .localhost",
    "network.lna.enabled": False,
    "browser.shell.checkDefaultBrowser": False,
}


class EverydayBrowser(ExitStack):
    """It acts in one tab at a time. `folder` holds its profile and Revoir's home, which a second browser may reuse."""

    family: BrowserFamily

    def __init__(self, folder, *flags, headless=True, extension=True):
        super().__init__()
        self.folder, self._flags, self._headless, self._has_extension = Path(folder), flags, headless, extension
        self.user = User(self.folder / "home")
        self.profile = self.folder / f"{self.family}-profile"

    def __enter__(self):
        try:
            self.user.change_settings(introduced=True)
            self.archive = self.enter_context(Archive.open(self.user.archive_path))
            self.profile.mkdir(exist_ok=True)
            self._start(self.install() if self._has_extension else None)
            if self._has_extension:
                wait_for(self.host)
        except BaseException:
            self.close()
            raise
        return self

    def install(self):
        """As `revoir extension install` does, with `folder` for HOME. Gives the folder to load."""
        setup = ExtensionSetup(self.user)
        with mock.patch.dict(os.environ, HOME=str(self.folder), XDG_CONFIG_HOME=""):
            self.installed = setup.install_extension(self.profile if self.family is BrowserFamily.CHROME else None)
        return setup.extension_path(self.family)

    def host(self):
        """The process that this browser started for the extension."""
        for child in psutil.Process(self.pid).children(recursive=True):
            try:
                if "revoir.hosting.extension.host" in child.cmdline():
                    return child
            except psutil.Error:
                continue
        return None

    def visit(self, url, showing=""):
        """Goes there, and gives its visit once that has a source and a state with this text."""
        earlier = {visit.id for visit in self.visits(url)}
        self.go(url)
        return self.stored(url, showing, earlier)

    def stored(self, url, showing="", apart_from=()):
        def latest():
            visit = next(reversed(self.visits(url)), None)
            is_new = visit and visit.id not in apart_from and self.archive.visits.source(visit.id)
            return visit if is_new and any(showing in state for state in self.states(visit)[-1:]) else None

        return wait_for(latest, 30)

    def visits(self, url):
        """Oldest first."""
        page = next((page for page in self.archive.pages.list() if page.url == url), None)
        return sorted(self.archive.visits.of_page(page.id), key=lambda visit: visit.started) if page else []

    def states(self, visit):
        """The HTML of each, oldest first."""
        found = self.archive.visits.states.up_to(visit.id, 2**62, 1000)
        return [self.archive.bodies.read(state.body.id).decode() for state in reversed(found)]

    def exchanges(self, visit, *roles):
        """By URL."""
        found = self.archive.visits.components(visit.id)
        return {one.exchange.url: one.exchange for one in found if one.role in (roles or Role)}

    def exchange(self, visit, url):
        """Waits until it has ended."""
        return wait_for(lambda: (one := self.exchanges(visit).get(url)) and one.error != OPEN and one, 30)

    def body(self, exchange):
        return self.archive.bodies.read(exchange.body.id) if exchange.body else None

    def faults(self):
        """What the host has reported."""
        return [error.message for error in ErrorLog(self.user).recent()]


class EverydayChromium(EverydayBrowser):
    family = BrowserFamily.CHROME

    def _start(self, extension):
        flags = ["--window-size={},{}".format(*WINDOW), *self._flags]
        if extension:
            flags.append(f"--load-extension={extension}")
        with mock.patch("revoir.browser.launch.OWN_BROWSER_VARIABLE", "STARTED_BY_A_TEST"):
            self.driven = self.enter_context(DrivenBrowser(*flags, headless=self._headless, profile=self.profile))
        self.pid = self.driven.browser.process.pid
        self.tab = PlainTab(self.driven)
        if not self._headless:  # With no window manager, any other window may take the focus.
            for target in wait_for(self._other_pages):
                self.driven.call("Target.closeTarget", targetId=target)

    def _other_pages(self):
        targets = self.driven.call("Target.getTargets")["targetInfos"]
        return [one["targetId"] for one in targets if one["type"] == "page" and one["targetId"] != self.tab.target]

    def go(self, url):
        self.tab.call("Page.navigate", url=url, transitionType="typed")
        self.evaluate(
            "new Promise(done => document.readyState == 'complete' ? done() : addEventListener('load', done))"
        )

    def evaluate(self, expression):
        return self.tab.evaluate(expression)

    def save_downloads_in(self, folder):
        self.driven.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder), eventsEnabled=True)

    def back(self):
        history = self.tab.call("Page.getNavigationHistory")
        self.tab.call("Page.navigateToHistoryEntry", entryId=history["entries"][history["currentIndex"] - 1]["id"])

    def click(self, selector, button="left"):
        x, y = self.evaluate(
            f"(({{x, y}}) => [x + 4, y + 4])(document.querySelector({selector!r}).getBoundingClientRect())"
        )
        for kind in ("mousePressed", "mouseReleased"):
            self.tab.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button=button, clickCount=1)

    def type(self, selector, text):
        self.click(selector)
        self.tab.type(text)

    def picture(self):
        return self.tab.picture()

    @contextmanager
    def new_tab(self):
        """Acts in a new tab, and then closes it."""
        earlier, self.tab = self.tab, PlainTab(self.driven)
        try:
            yield
        finally:
            self.tab.close()
            self.tab = earlier

    @contextmanager
    def in_front(self, url):
        """Shows the tab that is at this address, and then closes it."""
        [target] = [
            one["targetId"] for one in self.driven.call("Target.getTargets")["targetInfos"] if one["url"] == url
        ]
        self.driven.call("Target.activateTarget", targetId=target)
        yield
        self.driven.call("Target.closeTarget", targetId=target)

    def background(self):
        """The target of the extension's service worker, if that is running."""
        targets = self.driven.call("Target.getTargets")["targetInfos"]
        script = f"chrome-extension://{extension_id(self.family)}/background/main.js"
        return next((target for target in targets if target["url"] == script), None)


class EverydayFirefox(EverydayBrowser):
    family = BrowserFamily.FIREFOX
    preferences = FIREFOX_PREFERENCES

    def __enter__(self):
        if not FIREFOX:
            pytest.skip("needs Firefox")
        (self.folder / ".mozilla").mkdir(parents=True, exist_ok=True)
        return super().__enter__()

    def _start(self, extension):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        chosen = self.preferences | {"marionette.port": port}
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in chosen.items())
        (self.profile / "user.js").write_text("".join(lines))
        line = [FIREFOX, "--marionette", "--remote-allow-system-access", "--no-remote", "--profile", self.profile]
        line += [*["--headless"] * self._headless, f"--width={WINDOW[0]}", f"--height={WINDOW[1]}"]
        log = self.enter_context((self.folder / "firefox.log").open("wb"))
        environment = os.environ | {"HOME": str(self.folder), "XDG_CONFIG_HOME": str(self.folder / ".config")}
        process = self.enter_context(subprocess.Popen([*line, *self._flags], env=environment, stdout=log, stderr=log))
        self.callback(process.terminate)
        self.pid, self.driver = process.pid, self.enter_context(closing(Marionette(port)))
        self.driver.call("WebDriver:NewSession", acceptInsecureCerts=True)
        if extension:
            self._add(extension)

    def _add(self, extension):
        self.driver.call("Addon:Install", path=str(extension), temporary=True)

    def go(self, url):
        try:
            self.driver.call("WebDriver:Navigate", url=url)
        except MarionetteError as error:
            assert "Reached error page" in str(error)

    def evaluate(self, expression):
        return self.driver.call("WebDriver:ExecuteScript", script="return window.eval(arguments[0])", args=[expression])

    def save_downloads_in(self, folder):
        script = """Services.prefs.setIntPref("browser.download.folderList", 2);
            Services.prefs.setBoolPref("browser.download.alwaysOpenPanel", false);
            Services.prefs.setStringPref("browser.download.dir", arguments[0])"""
        self.driver.in_chrome(script, str(folder))

    def back(self):
        self.driver.call("WebDriver:Back")

    def click(self, selector, button="left"):
        number = ("left", "middle", "right").index(button)
        steps = [{"type": "pointerMove", "origin": self._element(selector), "x": 0, "y": 0}]
        steps += [{"type": step, "button": number} for step in ("pointerDown", "pointerUp")]
        self.driver.call("WebDriver:PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def type(self, selector, text):
        [element] = self._element(selector).values()
        self.driver.call("WebDriver:ElementSendKeys", id=element, text=text)

    def picture(self):
        shot = self.driver.call("WebDriver:TakeScreenshot", full=False)
        return Image.open(io.BytesIO(base64.b64decode(shot))).convert("RGB")

    @contextmanager
    def new_tab(self):
        """Acts in a new tab, and then closes it."""
        earlier = self.driver.call("WebDriver:GetWindowHandle")
        opened = self.driver.call("WebDriver:NewWindow", type="tab", focus=True)["handle"]
        self.driver.call("WebDriver:SwitchToWindow", handle=opened)
        try:
            yield
        finally:
            self.driver.call("WebDriver:CloseWindow")
            self.driver.call("WebDriver:SwitchToWindow", handle=earlier)

    @contextmanager
    def in_front(self, url):
        """Shows the tab that is at this address, and then closes it."""
        tab = "gBrowser.tabs.find((tab) => tab.linkedBrowser.currentURI.spec === arguments[0])"
        self.driver.in_chrome(f"gBrowser.selectedTab = {tab}", url)
        yield
        self.driver.in_chrome(f"gBrowser.removeTab({tab})", url)

    def _element(self, selector):
        return self.driver.call("WebDriver:FindElement", using="css selector", value=selector)


EVERYDAY = {"chromium": EverydayChromium, "firefox": EverydayFirefox}
