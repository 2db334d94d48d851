"""Which stored exchanges a page's scripts may be given.

A file from someone else can claim any origin, any time and any person. So trust follows how the bytes arrived, which
no file can claim: they were recorded here, or an import brought them. Each import has a number of its own.
"""

from collections.abc import Set
from dataclasses import dataclass

from revoir.model.http.sharing import is_public
from revoir.model.stored import StoredExchange
from revoir.model.values import Kind, Via

RECORDED_HERE = 0
UNVOUCHED = -1  # A 304 whose body was taken from the other side of a fence. No page is given it.
_LIBRARIES = (Kind.SCRIPT, Kind.STYLE, Kind.FONT)


@dataclass(frozen=True, slots=True)
class Fence:
    """A page that `is_private` may hold its user's data, so no other import's script may run in it."""

    arrival: int
    is_private: bool = True

    @property
    def is_imported(self) -> bool:
        return self.arrival != RECORDED_HERE

    def admits(self, exchange: StoredExchange, arrivals: Set[int]) -> bool:
        arrivals = arrivals - {UNVOUCHED}
        if self.arrival in arrivals:
            return True
        if RECORDED_HERE in arrivals:  # An intranet asks for no sign-in, so its pages and data stay out too.
            return exchange.kind in _LIBRARIES and is_public(exchange, Via.BROWSER)
        return bool(arrivals) and not self.is_private and is_public(exchange, Via.IMPORT)
