"""What the viewer remembers about the last few pages that it showed. It is held in memory alone."""

import threading
from collections.abc import Callable, Hashable
from typing import TypeVar

from revoir.model.values import Kind
from revoir.replay.rewrite.document import Document

_DOCUMENTS = 6
_SCOPES = 32
_Value = TypeVar("_Value")


class Recent:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rewriting = threading.Lock()
        self._documents: dict[Hashable, Document] = {}
        self._requested: dict[Hashable, dict[str, Kind]] = {}
        self._state: object = None

    def clear(self) -> None:
        with self._lock:
            self._documents.clear()
            self._requested.clear()

    def clear_if_changed(self, state: object) -> None:
        if state != self._state:
            self._state = state
            self.clear()

    def document(self, key: Hashable, rewrite: Callable[[], Document]) -> Document:
        """The bar, the page and each of its frames all need the same document rewritten."""
        if document := self._documents.get(key):
            return self._kept(key, document)
        with self._rewriting:  # Threads that rewrite at once only fight over the interpreter lock.
            return self._kept(key, self._documents.get(key) or rewrite())

    def _kept(self, key: Hashable, document: Document) -> Document:
        with self._lock:
            return _keep(self._documents, key, document, _DOCUMENTS)

    def note_request(self, scope: str, url: str, kind: Kind) -> None:
        """Only the browser knows which of a style sheet's images and fonts a page uses."""
        with self._lock:
            _keep(self._requested, scope, self._requested.get(scope, {}), _SCOPES)[url] = kind

    def clear_requests(self, scope: str) -> None:
        with self._lock:
            self._requested.pop(scope, None)

    def requested(self, scope: str) -> dict[str, Kind]:
        with self._lock:
            return dict(self._requested.get(scope, {}))


def _keep(values: dict[Hashable, _Value], key: Hashable, value: _Value, most: int) -> _Value:
    values.pop(key, None)
    values[key] = value
    if len(values) > most:
        del values[next(iter(values))]
    return value
