"""Asking a child process about a PDF, since PDFium can hang or crash, and is not safe on threads."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any

import msgspec

from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.system.child import Child, ChildFailedError, Log

Box = tuple[float, float, float, float]  # Left, top, width and height, in hundredths of the page's.


@dataclass(frozen=True, slots=True)
class PdfPage:
    """A link leads to a URL as written, or to a page's number. Sizes are in points."""

    width: float
    height: float
    lines: list[tuple[Box, str]]
    links: list[tuple[Box, str | int]]


def pdf_pages(data: bytes, log: Log | None = None) -> list[PdfPage]:
    return msgspec.convert(_ask(data, None, log), list[PdfPage])


def pdf_picture(data: bytes, number: int, log: Log | None = None) -> bytes:
    """A PNG. The first page has the number 1."""
    return bytes(_ask(data, number, log))


def _ask(data: bytes, number: int | None, log: Log | None) -> Any:
    try:
        with closing(Child("revoir.replay.pdf.child:read", "shows PDFs", log)) as child:
            if (answer := child.ask(data, number)) is not None:
                return answer
    except ChildFailedError as error:
        if error.timed_out:
            raise LimitError(f"It takes over {limits.EXTRACTION_SECONDS} seconds to read.") from None
    raise BadInputError("It is damaged, needs a password, takes too much memory, or has no such page.")
