"""Which changes of address inside one document are visits of their own.

Pages change their address for two reasons: they show something else, or they note where a map stands or what has been
typed. The first is a visit at once. Replacing only a query or coordinates never is. What looks like typing, and the
rest of a burst of changes, waits until the address has stood for a while.
"""

import re
from collections import deque
from urllib.parse import urlsplit

STANDING_SECONDS = 1.5
_BURST_ROUTES = 6
_BURST_SECONDS = 3
_COORDINATES = re.compile(r"\d\.\d+[,/]-?\d+\.\d")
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
        before = self._waiting[0] if self._waiting else visited
        if url == visited or (replaced and not self._waiting and _subject(url) == _subject(visited)):
            self._waiting = None
            return False
        in_burst = len(self._recent) == _BURST_ROUTES and at - self._recent[0] < _BURST_SECONDS
        self._recent.append(at)
        waits = in_burst or (replaced and _is_typing(_subject(before), _subject(url)))
        self._waiting = (url, at) if waits else None
        return not waits

    def due(self, at: float) -> str | None:
        if self._waiting is None or at - self._waiting[1] < STANDING_SECONDS:
            return None
        url, self._waiting = self._waiting[0], None
        return url


def _subject(url: str) -> str:
    """The address without its query, and without its numbers if they are a place on a map."""
    parts = urlsplit(url)
    subject = f"{parts.path}#{parts.fragment.partition('?')[0]}".removesuffix("#")
    return _NUMBERS.sub("", subject) if _COORDINATES.search(subject) else subject


def _is_typing(before: str, after: str) -> bool:
    shorter, longer = sorted((before, after), key=len)
    return longer.startswith(shorter) and "/" not in longer[len(shorter) :] and len(longer) - len(shorter) <= 9
