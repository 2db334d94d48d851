"""Rewriting pages in child processes, while a client asks for more of them than a person could read.

Rewriting holds Python's interpreter lock, which the proxy needs too.
"""

import threading

from revoir.archive.archive import Archive
from revoir.archive.handover import handed_over
from revoir.home.standby import Standby
from revoir.model import limits
from revoir.model.moments import Moment
from revoir.model.stored import StoredBody, StoredVisit
from revoir.system.child import by_fields
from revoir.web.viewer.documents import Markup
from revoir.web.viewer.scope import Scope

_CHILDREN = 2
# A burst has at least this much in one second.
_BURST_BYTES = 4 * limits.MIB
_BURST_PAGES = 16
_LINGER_SECONDS = 30
_REDUCERS = by_fields(Markup, Moment, Scope, StoredBody, StoredVisit) | {Archive: handed_over}


class Rewriters:
    def __init__(self) -> None:
        standbys = (Standby("revoir.web.rewriter_child", _BURST_BYTES, _LINGER_SECONDS) for _ in range(_CHILDREN))
        self._bytes_given = dict.fromkeys(standbys, 0)
        self._lock = threading.Lock()

    def served(self, markup: Markup) -> bytes | None:
        """None leaves the work, and any error in it, to the caller."""
        size = markup.body.size
        with self._lock:
            for standby in self._bytes_given:
                standby.count(min(size, _BURST_BYTES // _BURST_PAGES))
            chosen = min(self._bytes_given, key=self._bytes_given.__getitem__)
            self._bytes_given[chosen] += size
        try:
            served: bytes | None = chosen.ask(markup, _REDUCERS)
            return served
        finally:
            with self._lock:
                self._bytes_given[chosen] -= size

    def close(self) -> None:
        for standby in self._bytes_given:
            standby.close()
