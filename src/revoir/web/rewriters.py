"""Rewriting pages in child processes, while a client asks for more of them than a person could read.

Rewriting holds Python's interpreter lock, which the proxy needs too.
"""

from queue import SimpleQueue

from revoir.archive.archive import Archive
from revoir.archive.handover import handed_over
from revoir.home.child import by_fields
from revoir.home.standby import Standby
from revoir.model import limits
from revoir.model.moments import Moment
from revoir.model.stored import StoredBody, StoredVisit
from revoir.web.documents import Markup
from revoir.web.scope import Scope

_CHILDREN = 2
_BURST_BYTES = 4 * limits.MIB  # In one second, for one child.
_LINGER_SECONDS = 30
_REDUCERS = by_fields(Markup, Moment, Scope, StoredBody, StoredVisit) | {Archive: handed_over}


class Rewriters:
    def __init__(self) -> None:
        self._all = [Standby("revoir.web.rewriter_child", _BURST_BYTES, _LINGER_SECONDS) for _ in range(_CHILDREN)]
        self._free: SimpleQueue[Standby] = SimpleQueue()
        for standby in self._all * 2:  # So that each child finds its next page waiting.
            self._free.put(standby)

    def served(self, markup: Markup) -> bytes | None:
        """None leaves the work, and any error in it, to the caller."""
        standby = self._free.get()
        try:
            standby.count(markup.body.size)
            served: bytes | None = standby.ask(markup, _REDUCERS)
            return served
        finally:
            self._free.put(standby)

    def close(self) -> None:
        for standby in self._all:
            standby.close()
