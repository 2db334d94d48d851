"""Storing a burst of recording from a second process.

A thread gives up Python's interpreter lock for every SQL statement. Beside a busy proxy, getting it back costs more
than the statements do. No person browses so fast, so the process runs only while a burst lasts.
"""

from collections.abc import Sequence

from revoir.archive.archive import Archive
from revoir.archive.handover import handed_over
from revoir.home.standby import Standby
from revoir.model.http.body import Body
from revoir.model.values import Exchange, Provenance, Request, Visit
from revoir.record.burst_child import Batch, SentBody
from revoir.record.intake.writes import Write
from revoir.system.child import by_fields

_BURST_WRITES = 500  # In one second.
_LINGER_SECONDS = 5
_REDUCERS = by_fields(Exchange, Provenance, Request, Visit) | {Archive: handed_over}


class BurstWriter:
    """For the writer thread."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._standby = Standby("revoir.record.burst_child", _BURST_WRITES, _LINGER_SECONDS)

    def stores(self, writes: Sequence[Write]) -> bool:
        """If not, the caller stores them, and so meets any error itself. Storing them twice does no harm."""
        self._standby.count(len(writes))
        if not (self._standby.is_ready and all(write.is_portable for write in writes)):
            return False
        names = [write.body.sha256 for write in writes if write.body]
        held = self._archive.bodies.held(names) if names else set()

        def sent(body: Body) -> object:
            return SentBody, (body.sha256, body.size, None if body.sha256 in held else body.read())

        batch = Batch(self._archive, [write.apply for write in writes])
        return bool(self._standby.ask(batch, _REDUCERS | {Body: sent}))

    def close(self) -> None:
        self._standby.close()
