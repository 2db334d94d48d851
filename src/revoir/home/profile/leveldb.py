"""Reading a closed LevelDB database, and writing it anew so that no deleted value is left in its files.

No binding of LevelDB has wheels for all platforms. The formats are in its `doc/log_format.md` and
`doc/table_format.md`. Only databases with the default order of keys are written.
"""

import struct
from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO
from pathlib import Path

import cramjam
import google_crc32c

from revoir.home.profile.stores import is_linked
from revoir.system.files import write_private

_BLOCK_BYTES = 32768
_HEADER = struct.Struct("<IHB")  # Of a log's fragment: checksum, length and type.
_BATCH = struct.Struct("<QI")  # The first change's sequence number, and how many there are.
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_PUT = 1
_SNAPPY = 1
_FOOTER_BYTES = 48
_TABLE_MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
_COMPARATOR, _LOG_NUMBER, _NEXT_FILE_NUMBER, _LAST_SEQUENCE = b"\1", b"\2", b"\3", b"\4"
_COMPACTED_UP_TO, _DELETED_TABLE, _NEW_TABLE = b"\5", b"\6", b"\7"

_Change = tuple[bytes, int, bytes | None]
"""A key, a sequence number, and the new value or None for a deletion."""


class LevelDb:
    """Change `values`, then call `rewrite`. A folder that does not exist is an empty database."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        latest: dict[bytes, tuple[int, bytes | None]] = {}
        for key, sequence, value in _changes(folder):
            if key not in latest or sequence > latest[key][0]:
                latest[key] = (sequence, value)
        self._sequence = max((sequence for sequence, _ in latest.values()), default=0)
        self.values = {key: value for key, (_, value) in latest.items() if value is not None}

    def remove(self, keys: Iterable[bytes]) -> None:
        for key in list(keys):
            self.values.pop(key, None)

    def rewrite(self) -> None:
        """The database is whole at every step: until CURRENT is replaced, the new log only repeats what it holds."""
        if not self._folder.is_dir() or is_linked(self._folder):
            return
        old = [path for path in self._folder.iterdir() if path.name not in ("CURRENT", "LOCK")]
        numbers = (path.stem.removeprefix("MANIFEST-") for path in old)
        number = 1 + max((int(digits) for digits in numbers if digits.isdigit()), default=0)
        manifest = f"MANIFEST-{number + 1:06}"
        write_private(self._folder / f"{number:06}.log", _log(_batches(self.values, self._sequence + 1)))
        write_private(self._folder / manifest, _log([_empty_version(number, self._sequence)]))
        write_private(self._folder / "CURRENT", f"{manifest}\n".encode())
        for path in old:
            if path.is_file():
                path.unlink()


def read_varint(stream: BytesIO) -> int:
    number = shift = 0
    while byte := stream.read(1):
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return number
        shift += 7
    raise ValueError("a number is cut short")


def read_string(stream: BytesIO) -> bytes:
    return stream.read(read_varint(stream))


def _changes(folder: Path) -> Iterator[_Change]:
    """A crash can leave files that are no longer in use, with values whose deletion no other file tells of."""
    first_log, tables = _files_in_use(folder)
    for path in folder.glob("[0-9]*.log"):
        for record in _records(path.read_bytes()) if int(path.stem) >= first_log else ():
            yield from _batch_changes(record)
    for number in tables:
        yield from _table_changes((folder / f"{number:06}.ldb").read_bytes())


def _files_in_use(folder: Path) -> tuple[int, set[int]]:
    """The numbers of the first log and of the tables, as the manifest gives them."""
    current, first_log, tables = folder / "CURRENT", 0, set[int]()
    manifest = (folder / current.read_text().strip()).read_bytes() if current.exists() else b""
    for edit in map(BytesIO, _records(manifest)):
        while tag := edit.read(1):
            number = read_varint(edit)  # A length, a level or the value itself.
            if tag == _COMPARATOR:
                edit.read(number)
            elif tag == _LOG_NUMBER:
                first_log = number
            elif tag == _COMPACTED_UP_TO:
                read_string(edit)
            elif tag == _DELETED_TABLE:
                tables.discard(read_varint(edit))
            elif tag == _NEW_TABLE:
                tables.add(read_varint(edit))
                for read in (read_varint, read_string, read_string):  # Its size, and its first and last key.
                    read(edit)
    return first_log, tables


def _records(log: bytes) -> Iterator[bytes]:
    """As LevelDB does, it skips the rest of a block after a damaged fragment."""
    fragments: list[bytes] = []
    for start in range(0, len(log), _BLOCK_BYTES):
        block = BytesIO(log[start : start + _BLOCK_BYTES])
        while len(header := block.read(_HEADER.size)) == _HEADER.size:
            checksum, length, kind = _HEADER.unpack(header)
            if checksum != _checksum(kind, data := block.read(length)):
                fragments = []
                break
            if kind in (_WHOLE, _FIRST):
                fragments = [data]
            elif fragments:
                fragments.append(data)
            if kind in (_WHOLE, _LAST) and fragments:
                yield b"".join(fragments)
                fragments = []


def _batch_changes(record: bytes) -> Iterator[_Change]:
    stream = BytesIO(record)
    first, count = _BATCH.unpack(stream.read(_BATCH.size))
    for sequence in range(first, first + count):
        is_put, key = read_varint(stream) == _PUT, read_string(stream)
        yield key, sequence, read_string(stream) if is_put else None


def _table_changes(table: bytes) -> Iterator[_Change]:
    if not table.endswith(_TABLE_MAGIC):
        raise ValueError("a table is cut short")
    footer = BytesIO(table[-_FOOTER_BYTES:])
    _block(table, footer)  # The first lists filters.
    for _, handle in _entries(_block(table, footer)):
        for key, value in _entries(_block(table, BytesIO(handle))):
            yield key[:-8], int.from_bytes(key[-7:], "little"), value if key[-8] == _PUT else None


def _block(table: bytes, handle: BytesIO) -> bytes:
    start = read_varint(handle)
    end = start + read_varint(handle)
    if table[end + 1 : end + 5] != struct.pack("<I", _masked(table[start : end + 1])) or table[end] > _SNAPPY:
        raise ValueError("a table is damaged, or compressed in an unknown way")
    return bytes(cramjam.snappy.decompress_raw(table[start:end])) if table[end] == _SNAPPY else table[start:end]


def _entries(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    restarts = int.from_bytes(block[-4:], "little")
    stream, key = BytesIO(block), b""
    while stream.tell() < len(block) - 4 * (restarts + 1):
        shared, unshared, size = read_varint(stream), read_varint(stream), read_varint(stream)
        key = key[:shared] + stream.read(unshared)
        yield key, stream.read(size)


def _batches(values: Mapping[bytes, bytes], first: int) -> Iterator[bytes]:
    for sequence, (key, value) in enumerate(values.items(), first):
        yield _BATCH.pack(sequence, 1) + _varint(_PUT) + _string(key) + _string(value)


def _empty_version(log_number: int, sequence: int) -> bytes:
    """A manifest that lists no table, so that all is read from one log."""
    numbers = {_LOG_NUMBER: log_number, _NEXT_FILE_NUMBER: log_number + 2, _LAST_SEQUENCE: sequence}
    order = _COMPARATOR + _string(b"leveldb.BytewiseComparator")
    return order + b"".join(tag + _varint(number) for tag, number in numbers.items())


def _log(records: Iterable[bytes]) -> bytes:
    log = bytearray()
    for record in records:
        done = 0
        while done < len(record):
            if (room := _BLOCK_BYTES - len(log) % _BLOCK_BYTES) <= _HEADER.size:
                log += _fragment(_MIDDLE if done else _FIRST, b"") if room == _HEADER.size else bytes(room)
                continue
            data = record[done : done + room - _HEADER.size]
            is_last = done + len(data) == len(record)
            log += _fragment((_LAST if is_last else _MIDDLE) if done else (_WHOLE if is_last else _FIRST), data)
            done += len(data)
    return bytes(log)


def _fragment(kind: int, data: bytes) -> bytes:
    return _HEADER.pack(_checksum(kind, data), len(data), kind) + data


def _checksum(kind: int, data: bytes) -> int:
    return _masked(bytes([kind]) + data)


def _masked(data: bytes) -> int:
    crc = int(google_crc32c.value(data))
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _string(data: bytes) -> bytes:
    return _varint(len(data)) + data


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
