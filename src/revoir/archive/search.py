"""Finding pages."""

import unicodedata
from collections.abc import Sequence
from itertools import islice
from urllib.parse import unquote

from revoir.archive.archive import Archive
from revoir.model.stored import Page


def find_pages(archive: Archive, keys: Sequence[str], limit: int) -> list[Page]:
    """The pages with every key in their URL or title, in any case; the last visited first."""
    wanted = [_folded(key) for key in keys]

    def matches(page: Page) -> bool:
        text = _folded(f"{page.url}\n{unquote(page.url)}\n{page.title}")
        return all(key in text for key in wanted)

    return list(islice(filter(matches, archive.pages.list()), limit))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
