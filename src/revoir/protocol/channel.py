"""Messages as MessagePack frames on a connection, for both ends.

A body of up to one chunk travels inside its message. A larger one is named there by a number, and follows as frames of
its own, up to an empty one and then its size.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import msgpack
import msgspec

from revoir.model.gaps import Cause, Gap, gap_from
from revoir.model.http.body import CHUNK_BYTES, Body

_ANY_TEXT = "surrogatepass"  # A page's text and headers need not be well-formed.


class ArrivedBody(Body):
    """With a `gap` it is not whole, and must not be stored."""

    gap: Gap | None = None


def to_plain(value: object, large_bodies: list[Body] | None = None) -> Any:
    """Adds to `large_bodies` those that must follow the message."""
    return msgspec.to_builtins(value, builtin_types=(bytes,), enc_hook=partial(_encoded, large_bodies))


def _encoded(large_bodies: list[Body] | None, value: object) -> object:
    if isinstance(value, Path):
        return str(value.absolute())  # The service has another working folder.
    if isinstance(value, Body) and value.size <= CHUNK_BYTES:
        return value.read()
    if isinstance(value, Body) and large_bodies is not None:
        large_bodies.append(value)
        return len(large_bodies) - 1
    raise NotImplementedError


def from_plain(plain: object, kind: Any, large_bodies: Sequence[Body] = ()) -> Any:
    return msgspec.convert(plain, kind, builtin_types=(bytes,), dec_hook=partial(_decoded, large_bodies))


def _decoded(large_bodies: Sequence[Body], kind: type, plain: Any) -> object:
    if kind is Body and isinstance(plain, int):
        return large_bodies[plain]
    if isinstance(value := kind(plain), Body):
        _ = value.sha256  # On this thread, and not on the archive's one writer.
    return value


def _readable_chunks(body: Body) -> Iterator[bytes]:
    with suppress(Exception):  # The other end finds that the size is wrong.
        yield from body.chunks()


class Channel:
    """For one thread. Once the other end has gone, its methods raise EOFError or OSError."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def close(self) -> None:
        self._connection.close()

    def send(self, message: object) -> None:
        self._connection.send_bytes(msgpack.packb(to_plain(message), unicode_errors=_ANY_TEXT))

    def has_message(self, within_seconds: float) -> bool:
        return self._connection.poll(within_seconds)

    def receive(self, kind: Any) -> Any:
        frame = self._connection.recv_bytes()
        return from_plain(msgpack.unpackb(frame, unicode_errors=_ANY_TEXT, strict_map_key=False), kind)

    def send_body(self, body: Body) -> None:
        for chunk in _readable_chunks(body):
            self._connection.send_bytes(chunk)
        self._connection.send_bytes(b"")
        self.send(body.size)

    def receive_body(self) -> ArrivedBody:
        body = ArrivedBody()
        while chunk := self._connection.recv_bytes():
            try:
                if not body.gap:
                    body.write(chunk)
            except OSError as error:
                body.gap = gap_from(error)
        if self.receive(int) != body.size:
            body.gap = body.gap or Gap(Cause.FAULT)
        return body
