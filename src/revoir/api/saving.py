"""Recording pages without a window."""

from collections.abc import Callable, Iterable

from revoir.api.base import Topic
from revoir.model.addresses.urls import typed_url
from revoir.model.errors import BadInputError
from revoir.model.outcomes import LONGEST_PAGE_SECONDS, PAGE_SECONDS, Saved


class Saving(Topic):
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
        typed = [urls] if isinstance(urls, str) else urls
        return save_pages(self.user, list(dict.fromkeys(map(typed_url, typed))), on_saved, timeout)
