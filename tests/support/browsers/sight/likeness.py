"""What a tab shows, live or in the viewer, and how far two such sights agree.

The text comes from the browser's layout, so it owes nothing to the code that makes renderings.
"""

import io
from collections import Counter
from dataclasses import dataclass
from functools import reduce

from PIL import Image, ImageChops

MOST_SCREENSHOTS = 20
STILL_MS = 300
_FRAME_EDGES = """(({left, top, right, bottom}) => [left, top, right, bottom].map(Math.round))(
    document.querySelector("iframe#page").getBoundingClientRect())"""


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


def see_live(tab):
    return Sight(_still_picture(tab), tab.words())


def see_in_viewer(tab, size):
    """The page frame of the viewer that `tab` shows, in a window resized to make that frame `size`."""
    left, top, right, bottom = tab.evaluate(_FRAME_EDGES)
    tab.enlarge(size[0] - (right - left), size[1] - (bottom - top))
    tab.reload()  # Scroll positions are restored on loading, and depend on the size.
    picture = _still_picture(tab)
    return Sight(picture.crop(tab.evaluate(_FRAME_EDGES)), tab.words(without_top_document=True))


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


def _still_picture(tab):
    """A screenshot once two in a row agree, or the last one of a page that never rests."""
    previous = None
    for _ in range(MOST_SCREENSHOTS):
        if (current := tab.screenshot()) == previous:
            break
        previous = current
        tab.pause(STILL_MS)
    return Image.open(io.BytesIO(current)).convert("RGB")
