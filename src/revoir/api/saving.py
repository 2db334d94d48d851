"""Recording pages without a window."""

from collections.abc import Callable, Iterable
from typing import BinaryIO

import webencodings

from revoir.api.service import ServiceControl
from revoir.model import limits
from revoir.model.addresses.urls import typed_url
from revoir.model.errors import BadInputError, LimitError
from revoir.model.outcomes import LONGEST_PAGE_SECONDS, PAGE_SECONDS, Saved


class Saving(ServiceControl):
    def save(
        self,
        urls: Iterable[str],
        timeout: float = PAGE_SECONDS,
        on_saved: Callable[[Saved], None] = lambda _: None,
    ) -> list[Saved]:
        """Records each page in a headless browser that is signed in to nothing, waiting at most `timeout` seconds.

        A page that cannot be recorded does not stop the others: its result has a `problem`. From a coroutine, call this
        through `asyncio.to_thread`.
        """
        from revoir.record.save import save_pages  # Slow to import.

        if not 1 <= timeout <= LONGEST_PAGE_SECONDS:
            raise BadInputError(f"the timeout is from 1 to {LONGEST_PAGE_SECONDS:,} seconds.")
        return save_pages(self.user, list(dict.fromkeys(map(typed_url, urls))), on_saved, timeout)

    def matching(self, where: str) -> list[str]:
        """The URLs of the listed pages that match a filter, to save them again or for the first time."""
        return [page.url for page in self._archive.pages.list(where=self._filter(where))]

    def urls_in(self, file: BinaryIO) -> list[str]:
        """The URLs of a list as people keep one: with titles, bullets or a heading, or as a column of a table."""
        from revoir.formats.url_list import read_url_list  # Slow to import.

        data = file.read(limits.PARSED_BYTES + 1)
        if len(data) > limits.PARSED_BYTES:
            raise LimitError(f"{file.name} is over the limit of {limits.PARSED_BYTES // limits.MIB} MiB for a list.")
        try:
            text, _ = webencodings.decode(data, "utf-8", errors="strict")
        except UnicodeError:
            raise BadInputError(f"{file.name} is not UTF-8 text.") from None
        try:
            return read_url_list(text, lambda remark: self._remark(f"{file.name}, {remark}"))
        except BadInputError as error:
            raise BadInputError(f"{file.name}, {error}") from None
