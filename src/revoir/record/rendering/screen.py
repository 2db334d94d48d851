"""Pictures cut from a screenshot. Asking the browser to scale or clip one makes its window flicker, so we do it."""

import base64
import io
from collections.abc import Iterable

from PIL import Image

from revoir.model import limits
from revoir.record.rendering.snapshot import Box

THUMBNAIL_SIZE = (480, 480)
_MASK_COLOUR = (200, 200, 200)


class Screen:
    """The viewport, which is `width` CSS pixels wide, with the `masks` painted over."""

    def __init__(self, screenshot: bytes, width: int, masks: Iterable[Box]) -> None:
        self._image = Image.open(io.BytesIO(screenshot), formats=("JPEG", "PNG")).convert("RGB")
        self._ratio = self._image.width / max(width, 1)
        for mask in masks:
            if edges := self._visible_edges(mask):
                self._image.paste(_MASK_COLOUR, edges)

    def thumbnail(self) -> bytes:
        small = self._image.copy()
        small.thumbnail(THUMBNAIL_SIZE)
        return _encoded(small, "JPEG")

    def picture(self, box: Box) -> str | None:
        """A data: URL of what is in the box, clear where that is off the screen."""
        visible = self._visible_edges(box)
        left, top, right, bottom = self._edges(box)
        if not visible or (right - left) * (bottom - top) > limits.RENDERING_PICTURE_PIXELS:
            return None
        picture = Image.new("RGBA", (right - left, bottom - top))
        picture.paste(self._image.crop(visible), (visible[0] - left, visible[1] - top))
        return "data:image/png;base64," + base64.b64encode(_encoded(picture, "PNG")).decode()

    def _edges(self, box: Box) -> tuple[int, ...]:
        return tuple(
            round(edge * self._ratio) for edge in (box.left, box.top, box.left + box.width, box.top + box.height)
        )

    def _visible_edges(self, box: Box) -> tuple[int, int, int, int] | None:
        left, top, right, bottom = self._edges(box)
        left, top, right, bottom = (
            max(left, 0),
            max(top, 0),
            min(right, self._image.width),
            min(bottom, self._image.height),
        )
        return (left, top, right, bottom) if left < right and top < bottom else None


def _encoded(image: Image.Image, format_name: str) -> bytes:
    file = io.BytesIO()
    image.save(file, format_name)
    return file.getvalue()
