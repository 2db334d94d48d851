"""One top-level document of a tab, which may be shown in several visits: routes, and returns by Back."""

import time
from collections.abc import Callable
from urllib.parse import urlsplit

from cachetools import FIFOCache

from revoir.model.addresses.urls import is_web
from revoir.record.rendering.pauses import Titles
from revoir.record.tap.open_visit import OpenVisit

_REMEMBERED_ROUTES = 200


def origin_of(url: str) -> str:
    parts = urlsplit(url.removeprefix("blob:").partition("?")[0])
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


class Document:
    def __init__(self, loader_id: str, visit: OpenVisit, allows: Callable[[str], bool]) -> None:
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

    def records(self, origin: str) -> bool:
        return self.visit.visit is not None and origin not in self._hidden_origins
