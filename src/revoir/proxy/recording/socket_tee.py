"""What is stored of a WebSocket. It reads copies of bytes that have already been passed on, and never raises."""

from collections.abc import Callable, Generator

from websockets.exceptions import PayloadTooBig, ProtocolError
from websockets.extensions.permessage_deflate import PerMessageDeflate
from websockets.frames import Close, Frame, Opcode
from websockets.streams import StreamReader

from revoir.model.gaps import Cause, Gap
from revoir.model.http.headers import Headers, header
from revoir.model.http.socket_log import SocketClosed
from revoir.model.values import Visit
from revoir.record.open_socket import EVENT_BYTES, OVER_LIMIT, OpenSocket

_WIDEST_WINDOW = 15  # It inflates what any narrower one has deflated, with or without context takeover.


class SocketTee:
    def __init__(
        self,
        log: OpenSocket,
        answered: Headers,
        visit: Visit | None,
        clock: Callable[[], int],
        report_fault: Callable[[Exception], None],
    ) -> None:
        self._log, self._visit, self._clock, self._report_fault = log, visit, clock, report_fault
        self._is_deflated = "permessage-deflate" in (header(answered, "sec-websocket-extensions") or "").lower()
        streams = {is_sent: StreamReader() for is_sent in (True, False)}
        self._sides = {is_sent: (stream, self._read(stream, is_sent)) for is_sent, stream in streams.items()}

    def passed(self, data: bytes, is_sent: bool) -> None:
        if self._log.has_ended:
            return self._sides.clear()
        stream, reading = self._sides[is_sent]
        try:
            stream.feed_data(data)
            next(reading, None)
        except PayloadTooBig:
            self._log.end(OVER_LIMIT)
        except (ProtocolError, UnicodeDecodeError):
            self._log.end(Gap(Cause.BAD_ENCODING, "WebSocket"))
        except Exception as error:  # noqa: BLE001 - reported; a bug in recording must not break the live page
            self._report_fault(error)
            self._log.end(Gap(Cause.FAULT))

    def end(self) -> None:
        try:
            self._log.end()
        except Exception as error:  # noqa: BLE001 - reported
            self._report_fault(error)

    def _read(self, stream: StreamReader, is_sent: bool) -> Generator[None, None, None]:
        """Yields when it needs more bytes."""
        extensions = [_inflater()] if self._is_deflated else []
        log, message, is_text = self._log, bytearray(), False
        while not log.has_ended:
            if (room := log.room - len(message)) <= 0:  # To the inflater, 0 means no limit.
                return log.end(OVER_LIMIT)
            frame = yield from Frame.parse(stream.read_exact, mask=is_sent, max_size=room, extensions=extensions)
            if frame.opcode is Opcode.CLOSE:
                if not is_sent:
                    log.add(SocketClosed(self._clock(), Close.parse(frame.data).code), self._visit)
                return log.end()
            is_data = frame.opcode not in (Opcode.PING, Opcode.PONG)
            if is_data:
                is_text = is_text if frame.opcode is Opcode.CONT else frame.opcode is Opcode.TEXT
                message += frame.data
            if is_data and frame.fin:
                log.message(bytes(message), self._visit, self._clock(), is_sent=is_sent, is_text=is_text)
                message.clear()
                # After a block that is marked as the last, zlib would give nothing more.
                extensions = [_inflater() if one.decoder.eof else one for one in extensions]
            else:
                log.room -= EVENT_BYTES
        return None


def _inflater() -> PerMessageDeflate:
    return PerMessageDeflate(False, True, _WIDEST_WINDOW, _WIDEST_WINDOW)
