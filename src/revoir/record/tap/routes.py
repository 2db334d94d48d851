"""Which changes of address inside one document are visits of their own.

A pushed address is one at once, as is a return to it by Back or Forward. A replaced address is one only if it names
something else, and has stood for a while: maps and search boxes replace theirs at every move and key.
"""

import re
from collections import deque
from urllib.parse import urlsplit

STANDING_SECONDS = 1.5
_BURST_ROUTES = 6
_BURST_SECONDS = 3
_NUMBERS = re.compile(r"-?\d[\d.]*")


class Routes:
    """Follows one tab's address. Times are seconds on any steady clock."""

    def __init__(self) -> None:
        self._recent: deque[float] = deque(maxlen=_BURST_ROUTES)
        self._waiting: tuple[str, float] | None = None

    @property
    def is_waiting(self) -> bool:
        return self._waiting is not None

    def moved(self, visited: str, url: str, *, replaced: bool, at: float) -> bool:
        """Whether `url` begins a visit now, while the visit to `visited` is open. If not, it may become `due`."""
        if url == visited:
            self._waiting = None
        elif not replaced:
            in_burst = len(self._recent) == _BURST_ROUTES and at - self._recent[0] < _BURST_SECONDS
            self._recent.append(at)
            self._waiting = (url, at) if in_burst else None
            return not in_burst
        elif self._waiting or _subject(url) != _subject(visited):
            self._waiting = (url, at)
        return False

    def due(self, at: float) -> str | None:
        if self._waiting is None or at - self._waiting[1] < STANDING_SECONDS:
            return None
        url, self._waiting = self._waiting[0], None
        return url

    def reset(self) -> None:
        self._waiting = None


def _subject(url: str) -> str:
    """The address without its query and numbers."""
    parts = urlsplit(url)
    return _NUMBERS.sub("", f"{parts.path}#{parts.fragment.partition('?')[0]}")
