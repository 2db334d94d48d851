"""A user's hands and eyes in a tab of Firefox. chromium_tab.py has the same methods."""

import base64
import time
from collections import Counter
from pathlib import Path

from tests.support.command import wait_for

_SCRIPTS = Path(__file__).with_name("firefox.js").read_text(encoding="utf-8")
_KEYS = {"Control": "\ue009", "Enter": "\ue007", "Home": "\ue011", "ArrowUp": "\ue013", "ArrowRight": "\ue014"}


class FirefoxTab:
    """The tab in which a Marionette acts."""

    def __init__(self, driver):
        self._driver = driver
        self._mouse = {"x": 0, "y": 0}

    @property
    def url(self):
        return self._driver.call("WebDriver:GetCurrentURL")

    def go(self, url):
        self._driver.call("WebDriver:Navigate", url=url)

    def reload(self):
        self._driver.call("WebDriver:Refresh")

    def close(self):
        self._driver.call("WebDriver:SwitchToWindow", handle=self._driver.call("WebDriver:CloseWindow")[0])

    def evaluate(self, expression):
        return self._driver.call("WebDriver:ExecuteScript", script=f"return ({expression})")

    def pause(self, milliseconds):
        time.sleep(milliseconds / 1000)

    def expect(self, selector):
        wait_for(lambda: self._run("Boolean(shown(arguments[0]))", selector), 30)

    def click(self, selector):
        places = [None]

        def has_come_to_rest():
            places.append(self._run("reach(arguments[0])", selector))
            return places[-1] and places[-1] == places[-2]

        wait_for(has_come_to_rest, 30)
        self._point(places[-1], {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0})

    def focus(self, selector):
        self.expect(selector)
        self._run("shown(arguments[0]).focus()", selector)

    def type(self, text):
        for letter in text:
            self._hold([_KEYS["Enter"] if letter == "\n" else letter], 0)

    def press(self, keys, milliseconds):
        self._hold([key if len(key) == 1 else _KEYS[key] for key in keys.split("+")], milliseconds)

    def scroll(self, distance):
        self._perform("wheel", {"type": "scroll", "deltaX": 0, "deltaY": distance, **self._mouse})

    def put_mouse_away(self):
        self._point({"x": 0, "y": 0})

    def enlarge(self, width, height):
        window = self._driver.call("WebDriver:GetWindowRect")
        self._driver.call("WebDriver:SetWindowRect", width=window["width"] + width, height=window["height"] + height)

    def screenshot(self):
        return base64.b64decode(self._driver.in_chrome(f"{_SCRIPTS}\nreturn screenshot();").partition(",")[2])

    def words(self, without_top_document=False):
        found = self._run("laidOut()")
        words = Counter([] if without_top_document else found["text"].split())
        for frame in found["frames"]:
            self._driver.call("WebDriver:SwitchToFrame", element=next(iter(frame.values())))
            words += self.words()
            self._driver.call("WebDriver:SwitchToParentFrame")
        return words

    def _run(self, expression, *arguments):
        script = f"{_SCRIPTS}\nreturn {expression};"
        return self._driver.call("WebDriver:ExecuteScript", script=script, args=arguments, sandbox="system")

    def _point(self, place, *actions):
        self._mouse = place
        self._perform("pointer", {"type": "pointerMove", **place}, *actions)

    def _hold(self, keys, milliseconds):
        down, up = ([{"type": way, "value": key} for key in keys] for way in ("keyDown", "keyUp"))
        self._perform("key", *down, {"type": "pause", "duration": milliseconds}, *reversed(up))

    def _perform(self, device, *actions):
        self._driver.call("WebDriver:PerformActions", actions=[{"type": device, "id": device, "actions": actions}])
