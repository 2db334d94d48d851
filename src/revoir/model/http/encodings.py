"""Removing Content-Encoding as a stream: memory stays flat however far a body expands."""

import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain

import brotli
import zstandard

from revoir.model import limits
from revoir.model.gaps import BodyLimitError, Cause, GapError
from revoir.model.http.body import Body

_PIECE_BYTES = 256 * limits.KIB
_ZSTD_STEP = 256  # zstandard cannot cap its output, and four bytes of input can stand for 128 KiB.
_BROTLI_STEP = 16 * limits.KIB
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_HEADER_CHECK, _GZIP_EXTRA, _GZIP_NAME_AND_COMMENT = 0b10, 0b100, 0b11000
_GZIP_FOOTER_BYTES = 8


class UndecodableError(GapError):
    """The bytes are not what Content-Encoding says."""


def codings(content_encoding: str | None) -> list[str]:
    """In the order they were applied. Like browsers, it passes over labels such as `utf-8` that name no coding."""
    names = (name.strip() for name in (content_encoding or "").lower().split(","))
    return [name for name in names if name in _DECODERS or name in _UNSUPPORTED]


@lru_cache(maxsize=16)
def only_decodable(accept_encoding: str) -> str:
    """An Accept-Encoding that invites nothing we could not store."""
    offers = [offer.strip() for offer in accept_encoding.split(",")]
    kept = [offer for offer in offers if offer.partition(";")[0].strip().lower() in (*_DECODERS, "identity")]
    return accept_encoding if kept == offers else ", ".join(kept) or "identity"


def decoded(chunks: Iterable[bytes], content_encoding: str | None) -> Iterator[bytes]:
    """Yields what can be decoded, then raises UndecodableError or LimitError if that was not all.

    It yields between any two chunks that it takes, if only nothing, so that it can be fed as they arrive.
    """
    names = codings(content_encoding)
    if len(names) > limits.STACKED_ENCODINGS:
        raise BodyLimitError(Cause.TOO_MANY_ENCODINGS, str(limits.STACKED_ENCODINGS))
    taken = 0

    def counted() -> Iterator[bytes]:
        nonlocal taken
        for chunk in chunks:
            taken += len(chunk)
            yield chunk

    stream = counted()
    for name in reversed(names):
        stream = _within_limit(_decode(name, stream), lambda: taken)
    yield from stream


class OpenDecoder:
    """Decodes a body that is still arriving. It stops at a fault, which shows when the whole body is decoded."""

    def __init__(self, content_encoding: str | None) -> None:
        self._waiting: deque[bytes] = deque()
        self._is_starved = False
        self._pieces = decoded(iter(self._next_chunk, None), content_encoding)

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._waiting.append(data)
        self._is_starved = False
        with suppress(UndecodableError, BodyLimitError):
            while not self._is_starved and (piece := next(self._pieces, None)) is not None:
                yield piece
        self._waiting.clear()

    def _next_chunk(self) -> bytes:
        self._is_starved = not self._waiting
        return self._waiting.popleft() if self._waiting else b""


def _within_limit(pieces: Iterator[bytes], taken: Callable[[], int]) -> Iterator[bytes]:
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > max(limits.DECOMPRESSED_BYTES, taken() * limits.DECOMPRESSION_RATIO):
            most = f"{limits.DECOMPRESSED_BYTES // limits.MIB} MiB and {limits.DECOMPRESSION_RATIO}"
            raise BodyLimitError(Cause.EXPANDS_TOO_FAR, most)
        yield piece


def _decode(name: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    if name not in _DECODERS:
        raise UndecodableError(Cause.UNKNOWN_ENCODING, name)
    if not (start := (yield from _at_least(2, b"", chunks))):
        return
    try:
        yield from _DECODERS[name](start, chunks)
    except (zlib.error, brotli.error, zstandard.ZstdError):
        raise UndecodableError(Cause.BAD_ENCODING, name) from None
    except EOFError:
        raise UndecodableError(Cause.ENCODING_CUT, name) from None


def _at_least(size: int, start: bytes, chunks: Iterator[bytes]) -> Generator[bytes, None, bytes]:
    while len(start) < size and (more := next(chunks, None)) is not None:
        start += more
        yield b""
    return start


def _inflate(window_bits: int, start: bytes, chunks: Iterator[bytes], unused: list[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(window_bits)
    for data in chain([start], chunks):
        while True:
            yield (piece := inflater.decompress(data, _PIECE_BYTES))
            if inflater.eof:
                unused.append(inflater.unused_data)
                return
            if not (data := inflater.unconsumed_tail) and len(piece) < _PIECE_BYTES:
                break
    raise EOFError


def _gzip(start: bytes, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Members may follow one another. As in a browser, the data marks its own end, and the footer is not checked."""
    while True:
        unused: list[bytes] = []
        start = yield from _past_gzip_header(start, chunks)
        yield from _inflate(-zlib.MAX_WBITS, start, chunks, unused)
        rest = yield from _at_least(_GZIP_FOOTER_BYTES + len(_GZIP_MAGIC), unused[0], chunks)
        if not (start := rest[_GZIP_FOOTER_BYTES:]).startswith(_GZIP_MAGIC):
            return


def _past_gzip_header(start: bytes, chunks: Iterator[bytes]) -> Generator[bytes, None, bytes]:
    """RFC 1952. zlib cannot be asked to read the header and yet forgive the footer."""

    def take(size: int) -> Generator[bytes, None, bytes]:
        nonlocal start
        if len(start := (yield from _at_least(size, start, chunks))) < size:
            raise EOFError
        taken, start = start[:size], start[size:]
        return taken

    if not start.startswith(_GZIP_MAGIC):
        raise zlib.error
    flags = (yield from take(10))[3]
    if flags & _GZIP_EXTRA:
        yield from take(int.from_bytes((yield from take(2)), "little"))
    for _ in range((flags & _GZIP_NAME_AND_COMMENT).bit_count()):
        while (yield from take(start.find(0) + 1 or len(start) or 1))[-1]:
            pass
    yield from take(2 if flags & _GZIP_HEADER_CHECK else 0)
    return start


def _deflate(start: bytes, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Servers send it both with and without the zlib wrapper that the standard asks for."""
    is_wrapped = start[0] & 0x0F == zlib.DEFLATED and int.from_bytes(start[:2]) % 31 == 0
    return _inflate(zlib.MAX_WBITS if is_wrapped else -zlib.MAX_WBITS, start, chunks, [])


def _brotli(start: bytes, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Browsers ignore what follows the end. The library refuses the whole step that holds any of it."""
    sound, given = Body(), 0
    decompressor = brotli.Decompressor()
    for step in _in_steps(chain([start], chunks), _BROTLI_STEP):
        try:
            for piece in _unbrotli(decompressor, [step]):
                given += len(piece)
                yield piece
        except brotli.error:
            decompressor = brotli.Decompressor()
            for piece in _unbrotli(decompressor, chain(sound.chunks(), _in_steps([step], 1))):
                yield piece[given:]
                given = max(0, given - len(piece))
        if decompressor.is_finished():
            return
        sound.write(step)
    raise EOFError


def _unbrotli(decompressor: brotli.Decompressor, steps: Iterable[bytes]) -> Iterator[bytes]:
    for data in steps:
        while (piece := decompressor.process(data, output_buffer_limit=_PIECE_BYTES)) or data:
            data = b""
            yield piece
            if decompressor.is_finished():
                return
        yield b""


def _in_steps(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    return (chunk[offset : offset + size] for chunk in chunks for offset in range(0, len(chunk) or 1, size))


def _zstd(start: bytes, chunks: Iterator[bytes]) -> Iterator[bytes]:
    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    for data in _in_steps(chain([start], chunks), _ZSTD_STEP):
        while data:
            if frame.eof:
                frame = decompressor.decompressobj()
            yield frame.decompress(data)
            data = frame.unused_data
        yield b""
    if not frame.eof:
        raise EOFError


_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
_UNSUPPORTED = ("compress", "x-compress", "dcb", "dcz", "sdch", "aes128gcm", "bzip2", "xz", "lzma")
