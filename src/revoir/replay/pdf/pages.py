"""Asking a child process about a PDF, since PDFium can hang or crash, and is not safe on threads."""

import subprocess
from dataclasses import dataclass

import msgspec

from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.system.child import python_command

Box = tuple[float, float, float, float]  # Left, top, width and height, in hundredths of the page's.


@dataclass(frozen=True, slots=True)
class PdfPage:
    """A link leads to a URL as written, or to a page's number. Sizes are in points."""

    width: float
    height: float
    lines: list[tuple[Box, str]]
    links: list[tuple[Box, str | int]]


def pdf_pages(data: bytes) -> list[PdfPage]:
    return msgspec.json.decode(_ask(data), type=list[PdfPage])


def pdf_picture(data: bytes, number: int) -> bytes:
    """A PNG. The first page has the number 1."""
    return _ask(data, str(number))


def _ask(data: bytes, *arguments: str) -> bytes:
    command = python_command("revoir.replay.pdf.child", *arguments)
    try:
        child = subprocess.run(command, input=data, capture_output=True, timeout=limits.EXTRACTION_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise LimitError(f"It takes over {limits.EXTRACTION_SECONDS} seconds to read.") from None
    if child.returncode:
        raise BadInputError("It is damaged, needs a password, takes too much memory, or has no such page.")
    return child.stdout
