"""From the pieces of a stream that is still open to rows. For the writer thread."""

from dataclasses import dataclass, replace

from revoir.archive.archive import Archive
from revoir.archive.bodies.pieces import Pieces
from revoir.home.settings import Settings
from revoir.model.redaction.redactor import StreamRedactor
from revoir.model.values import Exchange, Visit
from revoir.record.intake.writes import Write
from revoir.record.privacy.filter import PrivacyFilter


@dataclass(slots=True)
class _OpenStream:
    exchange: Exchange  # As it is stored.
    redactor: StreamRedactor
    received: int = 0
    given: int = 0
    is_stored: bool = False


class Unfinished:
    def __init__(self, archive: Archive, privacy: PrivacyFilter) -> None:
        self._pieces = Pieces(archive)
        self._privacy = privacy
        self._streams: dict[tuple[str, int], _OpenStream] = {}  # By raw URL and time.

    @property
    def were_left(self) -> bool:
        return self._pieces.exist()

    def recovery(self) -> Write:
        return Write(lambda writer, _: self._pieces.join_all(writer))

    def piece(self, exchange: Exchange, visit: Visit | None, offset: int, settings: Settings) -> Write | None:
        assert exchange.body
        name = (exchange.request.url, exchange.seen)
        if offset == 0:
            self._streams[name] = _OpenStream(self._cleaned(exchange, settings), self._privacy.stream(exchange))
        stream = self._streams.get(name)
        if stream is None or offset != stream.received:  # Recording was paused in between.
            return None
        data, position = stream.redactor.feed(exchange.body.read()), stream.given
        stream.received += exchange.body.size
        stream.given += len(data)
        if not data:
            return None
        cleaned, uid = replace(stream.exchange, redacted=stream.redactor.has_redacted), visit.uid if visit else None

        def stored() -> None:
            stream.is_stored = stream.is_stored or self._pieces.has(cleaned)

        return Write(lambda writer, _: self._pieces.add(writer, cleaned, uid, position, data), stored=stored)

    def was_deleted(self, exchange: Exchange) -> bool:
        """Whether this is a stream that was forgotten or purged while it was open."""
        stream = self._streams.get((exchange.request.url, exchange.seen))
        return stream is not None and stream.is_stored and not self._pieces.has(stream.exchange)

    def end(self, exchange: Exchange, settings: Settings) -> Write:
        stream = self._streams.pop((exchange.request.url, exchange.seen), None)
        cleaned = stream.exchange if stream else self._cleaned(exchange, settings)
        return Write(lambda *_: self._pieces.drop(cleaned))

    def _cleaned(self, exchange: Exchange, settings: Settings) -> Exchange:
        """A microsecond early, so that the whole exchange is never taken for a repeat of this one."""
        return self._privacy.exchange(replace(exchange, body=None, seen=exchange.seen - 1), settings)
