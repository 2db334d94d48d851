"""A tab whose renderings are collected, and a way to see one as a browser without scripts would."""

import base64
import io
from collections import defaultdict
from dataclasses import replace

from PIL import Image, ImageChops

from revoir.model.addresses.urls import host_of, is_web
from revoir.model.moments import now
from revoir.model.values import Via, Visit
from revoir.record.rendering.devtools import DevToolsRenderer
from tests.support.browsers.browser import wait_for
from tests.support.servers.site import Answer

EXCLUDED = "vault.test"
AUTO_ATTACH = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}


class Collector:
    """Takes a recorder's place, and keeps what it is given for each visit."""

    def __init__(self):
        self.paused = False
        self.renderings = defaultdict(list)
        self.ever_given = []
        self.dropped = defaultdict(list)

    def allows(self, url):
        return is_web(url) and not self.paused and host_of(url) != EXCLUDED

    def typed_password(self, password, url):
        """Renderings are collected as they are before the privacy filter."""

    def rendering(self, rendering, visit):
        if self.allows(visit.url):
            kept = {one.taken: one for one in self.renderings[visit.uid] if one.taken != rendering.replaces}
            old = kept.get(rendering.taken, rendering)
            kept[rendering.taken] = replace(rendering, thumbnail=rendering.thumbnail or old.thumbnail)
            self.renderings[visit.uid] = sorted(kept.values(), key=lambda one: one.taken)
            self.ever_given.append(rendering)

    def rendering_ended(self, end, visit):
        kept = self.renderings[visit.uid]
        kept[:] = [replace(one, until=end.until) if one.taken == end.taken else one for one in kept]

    def dropped_text(self, dropped, visit):
        self.dropped[visit.uid] += dropped.lines
        self.dropped["gaps"] += dropped.gaps


class PlainTab:
    def __init__(self, browser):
        self.browser = browser
        self.target = browser.call("Target.createTarget", url="about:blank", newWindow=True)["targetId"]
        self.session = browser.attach(self.target)

    def call(self, method, **params):
        return self.browser.call(method, self.session, **params)

    def evaluate(self, expression):
        return self.browser.evaluate(self.session, expression)

    def go(self, url):
        self.call("Page.navigate", url=url)
        self.evaluate(
            "new Promise(done => document.readyState == 'complete' ? done() : addEventListener('load', done))"
        )
        self.evaluate("window.ready")

    def click(self, selector):
        x, y = self.evaluate(
            f"(({{x, y, width, height}}) => [x + width / 2, y + height / 2])"
            f"(document.querySelector({selector!r}).getBoundingClientRect())"
        )
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, key, **details):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, **details)
        self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def type(self, text):
        for letter in text:
            self.press(letter, text=letter)

    def clear_field(self):
        self.press("a", modifiers=2, commands=["selectAll"])
        self.press("Backspace", windowsVirtualKeyCode=8)

    def picture(self):
        """A screenshot, once two in a row agree."""
        shots = [None]

        def is_still():
            shots.append(self.call("Page.captureScreenshot", optimizeForSpeed=True)["data"])
            return shots[-1] == shots[-2]

        wait_for(is_still)
        return Image.open(io.BytesIO(base64.b64decode(shots[-1]))).convert("RGB")

    def show(self, html, site):
        """Shows a rendering. Its site still serves the styles and images."""
        site["/rendering"] = Answer(html, headers={"Content-Security-Policy": "script-src 'none'"})
        self.go(site.url("/rendering"))

    def set_window_state(self, state):
        window = self.call("Browser.getWindowForTarget")["windowId"]
        self.browser.call("Browser.setWindowBounds", windowId=window, bounds={"windowState": state})

    def close(self):
        if not self.session.closed:
            self.browser.call("Target.closeTarget", targetId=self.target)
            wait_for(lambda: self.session.closed)


class RenderedTab(PlainTab):
    """Does for a TabRenderer what the tap does."""

    def __init__(self, browser):
        super().__init__(browser)
        self.recorder = Collector()
        self.visits = []
        browser.run(self._listen())

    async def _listen(self):
        self.renderer = DevToolsRenderer(self.session, self.recorder)
        self.session.on("Page.frameNavigated", self._navigated)
        self.session.on("Page.navigatedWithinDocument", lambda event: self._begin(event["frameId"], event["url"]))
        self.session.on_close(self.renderer.close)
        await self._enable(self.session)

    def _enable(self, session):
        session.on("Target.attachedToTarget", self._attached)
        session.send("Page.enable")
        session.send("Network.enable")
        return session.call("Target.setAutoAttach", **AUTO_ATTACH)

    def _attached(self, event):
        if event["targetInfo"]["type"] == "iframe":
            session = self.session.child(event["sessionId"])
            self.renderer.attach_frame(session)
            self._enable(session)

    def _navigated(self, event):
        self._begin(event["frame"]["id"], event["frame"]["url"] + event["frame"].get("urlFragment", ""))

    def _begin(self, frame_id, url):
        if frame_id == self.target:
            self.visits.append(Visit(url, now(), Via.BROWSER))
            self.renderer.begin(self.visits[-1] if self.recorder.allows(url) else None)

    def renderings(self, visit=-1):
        return self.recorder.renderings[self.visits[visit].uid]

    def dropped(self, visit=-1):
        return self.recorder.dropped[self.visits[visit].uid]

    def take(self):
        """The HTML of the page as it is now."""
        self.browser.run(self.renderer.take(is_last=True))
        return self.renderings()[-1].html


def unequal_pixels(one, other):
    return sum(ImageChops.difference(one, other).convert("L").histogram()[1:])


def png(colour, size=(40, 20)):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, "PNG")
    return file.getvalue()
