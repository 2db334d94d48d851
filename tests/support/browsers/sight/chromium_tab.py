"""A user's hands and eyes in a tab of Chromium. firefox_tab.py has the same methods."""

import base64
from collections import Counter
from contextlib import suppress
from itertools import groupby

from playwright.sync_api import Error as PlaywrightError


class ChromiumTab:
    def __init__(self, page):
        self.page = page

    @property
    def url(self):
        return self.page.url

    def go(self, url):
        self.page.goto(url)

    def reload(self):
        self.page.reload()

    def close(self):
        self.page.close()

    def evaluate(self, expression):
        return self.page.evaluate(expression)

    def pause(self, milliseconds):
        self.page.wait_for_timeout(milliseconds)

    def expect(self, selector):
        self.page.locator(selector).first.wait_for()

    def click(self, selector):
        self.page.locator(selector).first.click()

    def focus(self, selector):
        self.page.locator(selector).first.focus()

    def type(self, text):
        self.page.keyboard.type(text)

    def press(self, keys, milliseconds):
        self.page.keyboard.press(keys, delay=milliseconds)

    def scroll(self, distance):
        self.page.mouse.wheel(0, distance)

    def put_mouse_away(self):
        self.page.mouse.move(-1, -1)

    def enlarge(self, width, height):
        size = self.page.viewport_size
        self.page.set_viewport_size({"width": size["width"] + width, "height": size["height"] + height})

    def screenshot(self):
        # Playwright's own screenshot changes the page's styles, which would be recorded.
        session = self.page.context.new_cdp_session(self.page)
        shot = session.send("Page.captureScreenshot", {"optimizeForSpeed": True})["data"]
        session.detach()
        return base64.b64decode(shot)

    def words(self, without_top_document=False):
        page, words = self.page, Counter()
        for frame in page.frames:
            is_top = frame is page.main_frame
            session = None
            with suppress(PlaywrightError):  # A frame in its parent's process is in its parent's snapshot.
                session = page.context.new_cdp_session(page if is_top else frame)
            if session:
                styles = ["visibility", "content-visibility"]
                snapshot = session.send("DOMSnapshot.captureSnapshot", {"computedStyles": styles})
                session.detach()
                for document in snapshot["documents"][is_top and without_top_document :]:
                    words.update(" ".join(_texts(document, snapshot["strings"])).split())
        return words


def _texts(document, strings):
    """Laid-out text that is not hidden, in shadow trees and generated content too, and what fields hold."""
    nodes, layout = document["nodes"], document["layout"]
    styled = [(node, styles) for node, styles in zip(layout["nodeIndex"], layout["styles"], strict=True) if styles]
    # What is under `content-visibility: hidden` keeps the boxes that it had when it was last shown.
    covers, covered = {node for node, styles in styled if strings[styles[1]] == "hidden"}, set()
    for node, parent in enumerate(nodes["parentIndex"]):
        if parent in covers or parent in covered:
            covered.add(node)
    visible = {node for node, styles in styled if strings[styles[0]] == "visible"} - covered
    runs = [
        (node, strings[text])
        for node, text in zip(layout["nodeIndex"], layout["text"], strict=True)
        if text >= 0 and node in visible
    ]
    # Scripts can split a word over neighbouring text nodes, which HTML cannot express.
    for _, siblings in groupby(runs, key=lambda run: nodes["parentIndex"][run[0]]):
        yield "".join(text for _, text in siblings)
    for values in (nodes["inputValue"], nodes["textValue"]):
        for node, text in zip(values["index"], values["value"], strict=True):
            if text >= 0 and node in visible:
                yield strings[text]
