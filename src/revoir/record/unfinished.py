"""From the pieces of a stream that is still open to rows. For the writer thread."""

from dataclasses import replace

from revoir.archive.archive import Archive
from revoir.archive.pieces import Pieces
from revoir.home.settings import Settings
from revoir.model.values import Exchange, Visit
from revoir.record.intake import Write
from revoir.record.privacy import PrivacyFilter


class Unfinished:
    def __init__(self, archive: Archive) -> None:
        self._pieces = Pieces(archive)
        self._privacy = PrivacyFilter(archive.secrets)
        self._begun: dict[tuple[str, int], Exchange] = {}  # As they are stored, by raw URL and time.

    @property
    def were_left(self) -> bool:
        return self._pieces.exist()

    def recovery(self) -> Write:
        return Write(lambda writer, _: self._pieces.join_all(writer))

    def piece(self, exchange: Exchange, visit: Visit | None, offset: int, settings: Settings) -> Write:
        assert exchange.body
        cleaned, data = self._cleaned(exchange, settings), exchange.body.read()
        uid = visit.uid if visit else None

        def stored() -> None:
            if offset == 0 and self._pieces.has(cleaned):
                self._begun[exchange.request.url, exchange.seen] = cleaned

        return Write(lambda writer, _: self._pieces.add(writer, cleaned, uid, offset, data), stored=stored)

    def was_deleted(self, exchange: Exchange) -> bool:
        """Whether this is a stream that was forgotten or purged while it was open."""
        begun = self._begun.get((exchange.request.url, exchange.seen))
        return begun is not None and not self._pieces.has(begun)

    def end(self, exchange: Exchange, settings: Settings) -> Write:
        self._begun.pop((exchange.request.url, exchange.seen), None)
        cleaned = self._cleaned(exchange, settings)
        return Write(lambda *_: self._pieces.drop(cleaned))

    def _cleaned(self, exchange: Exchange, settings: Settings) -> Exchange:
        """A microsecond early, so that the whole exchange is never taken for a repeat of this one."""
        return self._privacy.exchange(replace(exchange, body=None, seen=exchange.seen - 1), settings)
