"""Whom a request is from. Views reach an archive only through the reader that the request's credential names."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from aiohttp import web
from cachetools import LRUCache

from revoir.api.library import Library
from revoir.api.rules.managed import RuleMemory
from revoir.home.roster import Roster
from revoir.home.user import User
from revoir.model.values import Kind
from revoir.replay.resolver import Resolver
from revoir.replay.rewrite.document import RewrittenDocument
from revoir.replay.video.values import JoinedVideo
from revoir.web.drafts import Draft, Drafts
from revoir.web.guard.exposure import Exposure
from revoir.web.guard.sign_in import Run

_DOCUMENTS = 6  # Whatever their sizes.
_DOCUMENT_CHARACTERS = 16_000_000
_PART_CHARACTERS = 60  # What Python spends on each string.
_SCOPES = 32
_VIDEO_BYTES = 128_000_000  # Or those of one visit, however many.
RUN = web.AppKey("run", Run)
PROXY = web.AppKey("proxy", tuple[str, int])
EXPOSURE = web.AppKey("exposure", Exposure)
COMMON_PORT = web.AppKey("common_port", int)
SENDER = web.RequestKey("sender", User)  # The reader's user, except in the common archive.
TYPED = web.RequestKey("typed", Draft)


class _Kept(NamedTuple):
    document: RewrittenDocument
    made_from: object

    def size(self) -> int:
        texts = [*self.document.parts, *(frame.html for frame in self.document.frames)]
        return min(sum(map(len, texts)) + _PART_CHARACTERS * len(texts), _DOCUMENT_CHARACTERS // _DOCUMENTS)


def _size_of_videos(videos: list[JoinedVideo]) -> int:
    return min(sum(len(video.data) for video in videos) + _VIDEO_BYTES // _SCOPES, _VIDEO_BYTES)


class Recent:
    """What the viewer remembers about the last pages that it showed. It is held in memory alone."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rewriting = threading.Lock()
        self._documents: LRUCache[str, _Kept] = LRUCache(_DOCUMENT_CHARACTERS, _Kept.size)
        self._requested: LRUCache[str, dict[str, Kind]] = LRUCache(_SCOPES)
        self._joining = threading.Lock()
        self._videos: LRUCache[object, list[JoinedVideo]] = LRUCache(_VIDEO_BYTES, _size_of_videos)
        self._state: object = None
        self.rules = RuleMemory()

    def clear(self) -> None:
        self.rules = RuleMemory()  # Work that is under way then writes to the old one.
        with self._lock:
            self._documents.clear()
            self._requested.clear()
            self._videos = LRUCache(_VIDEO_BYTES, _size_of_videos)

    def clear_if_changed(self, state: object) -> None:
        if state != self._state:
            self._state = state
            self.clear()

    def document(self, address: str, made_from: object, rewrite: Callable[[], RewrittenDocument]) -> RewrittenDocument:
        """The bar, the page and each of its frames all need the same document rewritten."""
        if document := self._kept(address, made_from):
            return document
        with self._rewriting:  # Threads that rewrite at once only fight over the interpreter lock.
            document = self._kept(address, made_from) or rewrite()
            with self._lock:
                self._documents[address] = _Kept(document, made_from)
        return document

    def _kept(self, address: str, made_from: object) -> RewrittenDocument | None:
        with self._lock:
            kept = self._documents.get(address)
        return kept.document if kept and kept.made_from == made_from else None

    def videos(self, made_from: object, join: Callable[[], list[JoinedVideo]]) -> list[JoinedVideo]:
        """A player asks for one file many times."""
        with self._joining:
            kept = self._videos  # If something is forgotten meanwhile, this is dropped.
            if made_from not in kept:
                kept[made_from] = join()
            return kept[made_from]

    def note_request(self, scope: str, url: str, kind: Kind) -> None:
        """Only the browser knows which of a style sheet's images and fonts a page uses."""
        with self._lock:
            self._requested.setdefault(scope, {})[url] = kind

    def clear_requests(self, scope: str) -> None:
        with self._lock:
            self._requested.pop(scope, None)

    def requested(self, scope: str) -> dict[str, Kind]:
        with self._lock:
            return dict(self._requested.get(scope, {}))


@dataclass(frozen=True)
class Reader:
    user: User
    library: Library
    recent: Recent
    record_now: Callable[[str], None] | None = None
    is_unattended: bool = False
    drafts: Drafts = field(default_factory=Drafts)

    @property
    def resolver(self) -> Resolver:
        return self.library.resolver

    def drop_the_forgotten(self) -> None:
        """For every view to call first, since any process may have forgotten something."""
        self.recent.clear_if_changed(self.library.forgetting_state)


READERS: web.AppKey[Roster[Reader]] = web.AppKey("readers")


READER = web.RequestKey("reader", Reader)
