"""The text of a PDF."""

import re
from contextlib import closing, suppress

import pypdfium2

from revoir.model import limits
from revoir.search.markup import tidied

# How PDFium marks a hyphen that only broke a word at the end of a line.
_HYPHEN = re.compile("[\x02\ufffe]")


def pdf_text(data: bytes) -> str:
    """Of a damaged or locked file, as much as can be read."""
    pages: list[str] = []
    size = 0
    with suppress(pypdfium2.PdfiumError), closing(pypdfium2.PdfDocument(data)) as document:
        for page in document:
            with closing(page):
                pages.append(tidied(_HYPHEN.sub("", page.get_textpage().get_text_range()).splitlines()))
            if (size := size + len(pages[-1])) > limits.INDEXED_CHARACTERS:
                break
    return "\f".join(pages)
