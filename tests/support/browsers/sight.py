"""What a tab shows, live or in the viewer, and how far two such sights agree.

The text comes from Chromium's layout tree, so it owes nothing to the code that makes renderings.
"""

import base64
import io
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import groupby

from PIL import Image, ImageChops
from playwright.sync_api import Error as PlaywrightError

MOST_SCREENSHOTS = 20
STILL_MS = 300


@dataclass(frozen=True)
class Sight:
    picture: Image.Image
    words: Counter


@dataclass(frozen=True)
class Likeness:
    """Shares are from 0 to 1. Pixels are equal only if all three channels are."""

    pixels: float
    ink: float  # The same share without the pixels that are background in both. A blank page scores 0.
    text: float
    lost_words: Counter
    added_words: Counter
    difference: Image.Image  # The live picture, faded, with unequal pixels in red.


def see_live(page):
    return Sight(_still_picture(page), _words(page))


def see_in_viewer(page, size):
    """The page frame of the viewer that `page` shows, in a window resized to make that frame `size`."""
    frame = page.locator("iframe#page")
    box, window = frame.bounding_box(), page.viewport_size
    page.set_viewport_size(
        {
            "width": size[0] + window["width"] - round(box["width"]),
            "height": size[1] + window["height"] - round(box["height"]),
        }
    )
    page.reload()  # Scroll positions are restored on loading, and depend on the size.
    picture = _still_picture(page)
    left, top, width, height = (round(frame.bounding_box()[key]) for key in ("x", "y", "width", "height"))
    return Sight(picture.crop((left, top, left + width, top + height)), _words(page, without_top_document=True))


def compare(live, shown):
    assert live.picture.size == shown.picture.size
    assert live.words, "The live page shows no text"
    area = live.picture.width * live.picture.height
    unequal = _unequal(live.picture, shown.picture)
    blank = Image.new("RGB", live.picture.size, max(live.picture.getcolors(area))[1])
    ink = ImageChops.lighter(_unequal(live.picture, blank), _unequal(shown.picture, blank))
    faded = Image.blend(live.picture, Image.new("RGB", unequal.size, "white"), 0.7)
    lost = live.words - shown.words
    return Likeness(
        pixels=1 - _count(unequal) / area,
        ink=1 - _count(unequal) / _count(ink),
        text=1 - lost.total() / live.words.total(),
        lost_words=lost,
        added_words=shown.words - live.words,
        difference=Image.composite(Image.new("RGB", unequal.size, "red"), faded, unequal),
    )


def _unequal(one, other):
    return reduce(ImageChops.lighter, ImageChops.difference(one, other).split()).point(lambda value: 255 * (value > 0))


def _count(mask):
    return mask.histogram()[255]


def _still_picture(page):
    """A screenshot once two in a row agree, or the last one of a page that never rests."""
    # Playwright's own screenshot changes the page's styles, which would be recorded.
    session = page.context.new_cdp_session(page)
    previous = None
    for _ in range(MOST_SCREENSHOTS):
        current = session.send("Page.captureScreenshot", {"optimizeForSpeed": True})["data"]
        if current == previous:
            break
        previous = current
        page.wait_for_timeout(STILL_MS)
    session.detach()
    return Image.open(io.BytesIO(base64.b64decode(current))).convert("RGB")


def _words(page, without_top_document=False):
    words = Counter()
    for frame in page.frames:
        is_top = frame is page.main_frame
        session = None
        with suppress(PlaywrightError):  # A frame in its parent's process is in its parent's snapshot.
            session = page.context.new_cdp_session(page if is_top else frame)
        if session:
            snapshot = session.send("DOMSnapshot.captureSnapshot", {"computedStyles": ["visibility"]})
            session.detach()
            for document in snapshot["documents"][is_top and without_top_document :]:
                words.update(" ".join(_texts(document, snapshot["strings"])).split())
    return words


def _texts(document, strings):
    """Laid-out text that is not hidden, in shadow trees and generated content too, and what fields hold."""
    nodes, layout = document["nodes"], document["layout"]
    visible = {
        node: None
        for node, styles in zip(layout["nodeIndex"], layout["styles"], strict=True)
        if styles and strings[styles[0]] == "visible"
    }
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
