"""Draws the extension's icons, since Chromium takes no SVG. The first is hosting/browsing/assets/revoir.svg."""

import math
from pathlib import Path

from PIL import Image, ImageDraw

FOLDER = Path(__file__).parent.parent / "src/revoir/hosting/extension/web_extension/icons"
_SCALE = 16  # They are drawn on a grid of 64, this much larger, and then made small.

Line = list[tuple[float, float]]


def _arc(start: int, end: int) -> Line:
    return [(33 + 19 * math.cos(math.radians(at)), 32 + 19 * math.sin(math.radians(at))) for at in range(start, end)]


_CLOCK: list[Line] = [_arc(-150, 162), [(14, 13), (14, 24), (25, 24)], [(33, 23), (33, 33), (40, 38)]]
# The colour, the lines, their width and the sizes. Each state has a shape of its own, so colour is not needed.
ICONS: dict[str, tuple[str, list[Line], int, tuple[int, ...]]] = {
    "recording": ("#2b5d6b", _CLOCK, 6, (16, 32, 48, 128)),
    "unrecorded": ("#77726a", [_arc(0, 361), [(20, 45), (46, 19)]], 6, (16, 32)),
    "paused": ("#a86a00", [[(23, 20), (23, 44)], [(41, 20), (41, 44)]], 10, (16, 32)),
    "stopped": ("#b3301f", [[(32, 15), (32, 35)], [(32, 49), (32, 49)]], 10, (16, 32)),
}


def drawn(colour: str, lines: list[Line], width: int) -> Image.Image:
    picture = Image.new("RGBA", (64 * _SCALE,) * 2)
    pen = ImageDraw.Draw(picture)
    pen.rounded_rectangle((0, 0, *picture.size), 14 * _SCALE, colour)
    for line in lines:
        points = [(x * _SCALE, y * _SCALE) for x, y in line]
        pen.line(points, "white", width * _SCALE)
        for point in points:
            pen.circle(point, width * _SCALE / 2, "white")
    return picture


if __name__ == "__main__":
    for name, (colour, lines, width, sizes) in ICONS.items():
        for size in sizes:
            drawn(colour, lines, width).resize((size, size), Image.Resampling.LANCZOS).save(
                FOLDER / f"{name}-{size}.png"
            )
