"""One top-level document of a tab, which may be shown in several visits: routes, and returns by Back."""

import re
import time
from collections import deque
from collections.abc import Callable
from urllib.parse import urlsplit

from cachetools import FIFOCache

from revoir.model.addresses.urls import is_web
from revoir.record.rendering.pauses import Titles
from revoir.record.tap.open_visit import TabVisit

_REMEMBERED_ROUTES = 200


def origin_of(url: str) -> str:
    parts = urlsplit(url.removeprefix("blob:").partition("?")[0])
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


class OpenDocument:
    def __init__(self, loader_id: str, visit: TabVisit, allows: Callable[[str], bool]) -> None:
        self.loader_id = loader_id
        self.visit = visit
        self.url = ""
        self.visited = ""
        """The address that the open visit stands for, which `url` may have drifted from."""
        self.loaded = False
        self.failed = False
        """The browser shows its error page."""
        self.origins: set[str] = set()
        self.titles = Titles()
        self._allows = allows
        self._hidden_origins: set[str] = set()
        self._parents: dict[str, str] = {}
        self._hidden_frames: set[str] = set()
        self._first_visit: bytes | None = None
        self._visits: FIFOCache[str, bytes] = FIFOCache(_REMEMBERED_ROUTES)

    @property
    def was_recorded(self) -> bool:
        return self._first_visit is not None

    def leave(self) -> None:
        self.visit.end()
        self.visit.presence.left = time.monotonic()

    def shown_in(self, url: str, uid: bytes) -> None:
        self._first_visit = self._first_visit or uid
        self._visits.setdefault(url, uid)

    def continued_by(self, url: str) -> bytes | None:
        """The visit whose source and components a new one at `url` shares."""
        return self._visits.get(url, self._first_visit)

    def add_frame(self, frame_id: str, parent_id: str) -> None:
        self._parents[frame_id] = parent_id

    def remove_frame(self, frame_id: str) -> None:
        self._parents.pop(frame_id, None)
        self._hidden_frames.discard(frame_id)

    def has_frame(self, frame_id: str) -> bool:
        return frame_id in self._parents

    def frame_moved(self, frame_id: str, url: str) -> None:
        """A frame of an excluded site is hidden, with all that it loads and all frames and workers inside it."""
        if url.startswith("chrome-extension:"):  # No part of the page; the PDF viewer is one.
            self._hidden_frames.add(frame_id)
        if not is_web(url):
            return
        self.origins.add(origin := origin_of(url))
        if self._allows(url):
            self._hidden_frames.discard(frame_id)
        else:
            self._hidden_frames.add(frame_id)
        if self.hides(frame_id):
            self._hidden_origins.add(origin)

    def hides(self, frame_id: str | None) -> bool:
        while frame_id:
            if frame_id in self._hidden_frames:
                return True
            frame_id = self._parents.get(frame_id)
        return False

    def may_hide(self, origin: str) -> bool:
        """For what names its frame by no more than this. The origin of a sandboxed frame is `null`."""
        return origin in self._hidden_origins or (not is_web(origin) and bool(self._hidden_origins))

    def records(self, origin: str) -> bool:
        return self.visit.visit is not None and origin not in self._hidden_origins


# Which changes of address inside one document are visits of their own.
# Pages change their address for two reasons: they show something else, or they note where a map stands or what has been
# typed. The first is a visit at once. Replacing only a query or coordinates never is. What looks like typing, and the
# rest of a burst of changes, waits until the address has stood for a while.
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
