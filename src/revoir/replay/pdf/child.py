"""What a child process does with a PDF."""

import ctypes
import io
import re
from collections.abc import Iterator
from contextlib import closing, suppress

import pypdfium2
from pypdfium2 import raw

_WIDTH_PIXELS, _MOST_PIXELS = 1800, 8000
_STEPS = 100_000  # PDFium maps a page onto whole numbers.
_LINE = re.compile(r"[^\s\x02\ufffe][^\r\n\x02\ufffe]*")  # The last two mark a hyphen at the end of a line.


def read(data: bytes, number: int | None) -> bytes | list[dict[str, object]] | None:
    """A picture of the page with this number, or else a description of each page. None if PDFium refuses."""
    with suppress(pypdfium2.PdfiumError):
        document = pypdfium2.PdfDocument(data)
        return [_described(document, page) for page in document] if number is None else _picture(document, number)
    return None


def _picture(document: pypdfium2.PdfDocument, number: int) -> bytes:
    document.init_forms()  # So that what was filled in shows.
    page, picture = document[number - 1], io.BytesIO()
    scale = min(_WIDTH_PIXELS / page.get_width(), _MOST_PIXELS / page.get_height())
    page.render(scale=scale).to_pil().save(picture, "PNG", compress_level=1)
    return picture.getvalue()


def _described(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> dict[str, object]:
    with closing(page):
        width, height = page.get_size()
        return {"width": width, "height": height, "lines": list(_lines(page)), "links": list(_links(document, page))}


def _lines(page: pypdfium2.PdfPage) -> Iterator[tuple[list[float], str]]:
    text = page.get_textpage()
    content = text.get_text_range(errors="replace")
    start = counted = 0
    for line in _LINE.finditer(content):
        words = line[0].rstrip()
        start, counted = start + _units(content[counted : line.start()]), line.start()
        places = (raw.FPDFText_GetCharIndexFromTextIndex(text, start + at) for at in (0, _units(words) - 1))
        if boxes := [text.get_charbox(place, loose=True) for place in places if place >= 0]:
            lefts, bottoms, rights, tops = zip(*boxes, strict=True)
            yield _box(page, min(lefts), min(bottoms), max(rights), max(tops)), words


def _units(text: str) -> int:
    """PDFium counts in UTF-16, where a mathematical letter or an emoji takes two."""
    return len(text.encode("utf-16-le")) // 2


def _links(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[tuple[list[float], str | int]]:
    position, link, area = ctypes.c_int(), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page, position, link):
        if raw.FPDFLink_GetAnnotRect(link, area) and (target := _target(document, link)):
            yield _box(page, area.left, area.bottom, area.right, area.top), target


def _target(document: pypdfium2.PdfDocument, link: object) -> str | int | None:
    action = raw.FPDFLink_GetAction(link)
    if action and raw.FPDFAction_GetType(action) == raw.PDFACTION_URI:
        url = ctypes.create_string_buffer(raw.FPDFAction_GetURIPath(document, action, None, 0))
        raw.FPDFAction_GetURIPath(document, action, url, len(url))
        return url.value.decode(errors="replace")
    if action and raw.FPDFAction_GetType(action) != raw.PDFACTION_GOTO:
        return None
    place = raw.FPDFLink_GetDest(document, link)
    return int(raw.FPDFDest_GetDestPageIndex(document, place)) + 1 if place else None


def _box(page: pypdfium2.PdfPage, left: float, bottom: float, right: float, top: float) -> list[float]:
    """On the page as it is shown, which may be cropped and turned."""
    corners = []
    for corner in ((left, bottom), (right, top)):
        x, y = ctypes.c_int(), ctypes.c_int()
        raw.FPDF_PageToDevice(page, 0, 0, _STEPS, _STEPS, 0, *corner, x, y)
        corners.append((x.value, y.value))
    xs, ys = map(sorted, zip(*corners, strict=True))
    return [100 * value / _STEPS for value in (xs[0], ys[0], xs[1] - xs[0], ys[1] - ys[0])]
