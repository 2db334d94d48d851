"""See a page from top to bottom, live or in a copy, in the same way.

The first screenful is the window as the user left it. If the page scrolls, every screenful from the top follows.
"""

import io
import time
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from benchmarks.fidelity.steps import Tab
from tests.support.browsers.sight.likeness import MOST_SCREENSHOTS, Likeness, Sight, compare, see_in_viewer, see_live

MOST_SCREENFULS = 100
MOST_LOADING_SECONDS = 10
GLANCE_MS = 50
_SCROLL = Path(__file__).with_name("scroll.js").read_text(encoding="utf-8").replace("export ", "")


@dataclass(frozen=True)
class WholePage:
    window: Sight
    tops: list[int]
    screenfuls: list[Image.Image]
    range: int  # How far it scrolls.


class Reader:
    def __init__(self, tab: Tab, *, in_viewer: bool = False):
        self._tab, self._in_viewer = tab, in_viewer

    def place(self, top: float | None = None) -> dict:
        arguments = f"{str(self._in_viewer).lower()}, {'null' if top is None else top}"
        return self._tab.evaluate(f"({_SCROLL})({arguments})")

    def skim(self) -> None:
        """Goes to the end and back, so that lazy content loads and the page has its final height."""
        start, top = self.place(), 0
        for _ in range(MOST_SCREENFULS if start["range"] else 0):
            place = self._arrive(top)
            self._tab.pause(GLANCE_MS)
            if top >= place["range"]:
                break
            top += place["height"]
        self._arrive(start["top"])

    def screenful(self, top: int, size: tuple[int, int]) -> Image.Image:
        left, upper = self._arrive(top)["corner"]
        previous = None
        for _ in range(MOST_SCREENSHOTS):
            if (current := self._tab.screenshot()) == previous:
                break
            previous = current
        return Image.open(io.BytesIO(current)).convert("RGB").crop((left, upper, left + size[0], upper + size[1]))

    def _arrive(self, top: float) -> dict:
        deadline = time.monotonic() + MOST_LOADING_SECONDS
        while (place := self.place(top))["isLoading"] and time.monotonic() < deadline:
            self._tab.pause(GLANCE_MS)
        return place


def read_live(tab: Tab) -> WholePage:
    reader, size = Reader(tab), see_live(tab).picture.size
    reader.skim()
    start = reader.place()
    tops = [*range(0, start["range"], start["height"]), start["range"]] if start["range"] else []
    if len(tops) > MOST_SCREENFULS:
        raise RuntimeError(f"The page has {len(tops)} screenfuls")
    screenfuls = [reader.screenful(top, size) for top in tops]
    reader.place(start["top"])
    return WholePage(see_live(tab), tops, screenfuls, start["range"])


def read_copy(tab: Tab, live: WholePage, *, in_viewer: bool) -> WholePage:
    """It ends where it began."""
    size, reader = live.window.picture.size, Reader(tab, in_viewer=in_viewer)
    window = see_in_viewer(tab, size) if in_viewer else see_live(tab)
    reader.skim()
    start = reader.place()
    screenfuls = [reader.screenful(top, size) for top in live.tops]
    reader.place(start["top"])
    window = Sight(window.picture, tab.words(without_top_document=in_viewer))  # Some is laid out only once it is seen.
    return WholePage(window, live.tops, screenfuls, start["range"])


def compare_pages(live: WholePage, copy: WholePage, folder: Path) -> Likeness:
    """Whatever the copy has below the end of the live page counts as unequal. The pictures are saved in `folder`."""
    excess = max(copy.range - live.range, 0)
    sights = _stacked(live, excess, "black"), _stacked(copy, excess, "white")
    likeness = compare(*sights)
    pictures = {"live": sights[0].picture, "copy": sights[1].picture, "difference": likeness.difference}
    for name, picture in pictures.items():
        picture.save(folder / f"{name}.png", compress_level=1)
    return likeness


def _stacked(page: WholePage, more_rows: int, colour: str) -> Sight:
    pictures, (width, height) = [page.window.picture, *page.screenfuls], page.window.picture.size
    stack = Image.new("RGB", (width, height * len(pictures) + more_rows), colour)
    for number, picture in enumerate(pictures):
        stack.paste(picture, (0, number * height))
    return Sight(stack, page.window.words)
