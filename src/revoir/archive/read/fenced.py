"""The archive as a page's scripts may see it. `model/http/fence.py` has the rule."""

from collections.abc import Iterable, Iterator
from copy import copy

from revoir.archive.archive import Archive
from revoir.archive.read.exchanges import Exchanges
from revoir.model.http.fence import RECORDED_HERE, UNVOUCHED, Fence
from revoir.model.http.sharing import is_public
from revoir.model.moments import Moment
from revoir.model.stored import StoredExchange, StoredVisit
from revoir.model.values import Via


def fence_around(archive: Archive, visit: StoredVisit) -> Fence:
    source = archive.visits.source(visit.id)
    arrivals = archive.exchanges.arrivals(source.id) if source else {RECORDED_HERE}
    if RECORDED_HERE in arrivals and not archive.visits.is_imported(visit.id):
        return Fence(RECORDED_HERE)
    latest = max(arrivals - {RECORDED_HERE}, default=UNVOUCHED)
    return Fence(latest, is_private=not (source and is_public(source, Via.IMPORT)))


def behind(fence: Fence, archive: Archive) -> Archive:
    fenced = copy(archive)
    fenced.exchanges = _FencedExchanges(archive, fence)
    return fenced


class _FencedExchanges(Exchanges):
    """Narrows each look-up by which a request gets its answer, or an answer its bytes."""

    def __init__(self, archive: Archive, fence: Fence) -> None:
        super().__init__(archive.database)
        self._fence = fence

    def _admitted(self, exchanges: Iterable[StoredExchange]) -> Iterator[StoredExchange]:
        return (one for one in exchanges if self._fence.admits(one, self.arrivals(one.id)))

    def time_line(
        self,
        url_id: int,
        method: str,
        request_digest: bytes | None,
        moment: Moment,
        limit: int,
        *,
        good_only: bool = False,
    ) -> Iterator[StoredExchange]:
        return self._admitted(super().time_line(url_id, method, request_digest, moment, limit, good_only=good_only))

    def own(self, visit_id: int, url_id: int) -> list[StoredExchange]:
        return list(self._admitted(super().own(visit_id, url_id)))

    def own_with_any_query(self, visit_id: int, url: str) -> list[StoredExchange]:
        return list(self._admitted(super().own_with_any_query(visit_id, url)))

    def pieces(self, url: str) -> list[StoredExchange]:
        return list(self._admitted(super().pieces(url)))
