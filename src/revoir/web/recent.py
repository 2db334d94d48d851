"""What the viewer remembers about the last pages that it showed. It is held in memory alone."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from revoir.archive.bodies.bases import Bases
from revoir.model.values import Kind
from revoir.replay.rewrite.document import Document
from revoir.web.rule_memory import RuleMemory

_DOCUMENTS = 6  # Whatever their sizes.
_DOCUMENT_CHARACTERS = 16_000_000
_PART_CHARACTERS = 60  # What Python spends on each string.
_SCOPES = 32


class _Kept(NamedTuple):
    document: Document
    made_from: object
    size: int


class Recent:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rewriting = threading.Lock()
        self._documents: OrderedDict[str, _Kept] = OrderedDict()
        self._characters = 0
        self._requested: OrderedDict[str, dict[str, Kind]] = OrderedDict()
        self._state: object = None
        self.bases = Bases()
        self.rules = RuleMemory()

    def clear(self) -> None:
        self.bases.clear()
        self.rules = RuleMemory()  # Work that is under way then writes to the old one.
        with self._lock:
            self._documents.clear()
            self._characters = 0
            self._requested.clear()

    def clear_if_changed(self, state: object) -> None:
        if state != self._state:
            self._state = state
            self.clear()

    def holds(self, address: str) -> bool:
        return address in self._documents

    def document(self, address: str, made_from: object, rewrite: Callable[[], Document]) -> Document:
        """The bar, the page and each of its frames all need the same document rewritten."""
        if document := self._kept(address, made_from):
            return document
        with self._rewriting:  # Threads that rewrite at once only fight over the interpreter lock.
            return self._kept(address, made_from) or self._keep(address, made_from, rewrite())

    def _kept(self, address: str, made_from: object) -> Document | None:
        with self._lock:
            if not (kept := self._documents.get(address)) or kept.made_from != made_from:
                return None
            self._documents.move_to_end(address)
            return kept.document

    def _keep(self, address: str, made_from: object, document: Document) -> Document:
        texts = [*document.parts, *(frame.html for frame in document.frames)]
        size = sum(map(len, texts)) + _PART_CHARACTERS * len(texts)
        with self._lock:
            if outdated := self._documents.pop(address, None):
                self._characters -= outdated.size
            self._documents[address] = _Kept(document, made_from, size)
            self._characters += size
            while self._characters > _DOCUMENT_CHARACTERS and len(self._documents) > _DOCUMENTS:
                self._characters -= self._documents.popitem(last=False)[1].size
        return document

    def note_request(self, scope: str, url: str, kind: Kind) -> None:
        """Only the browser knows which of a style sheet's images and fonts a page uses."""
        with self._lock:
            self._requested.setdefault(scope, {})[url] = kind
            self._requested.move_to_end(scope)
            if len(self._requested) > _SCOPES:
                self._requested.popitem(last=False)

    def clear_requests(self, scope: str) -> None:
        with self._lock:
            self._requested.pop(scope, None)

    def requested(self, scope: str) -> dict[str, Kind]:
        with self._lock:
            return dict(self._requested.get(scope, {}))
