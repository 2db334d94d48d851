"""Long collections in a fraction of the memory, for what must not go to a temporary file."""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")

_AT_ONCE = 256


class IdSet:
    """A set of row ids, at one bit for each id up to the largest."""

    def __init__(self, ids: Iterable[int] = ()) -> None:
        self._bits = bytearray()
        for row_id in ids:
            self.add(row_id)

    def add(self, row_id: int) -> None:
        byte, bit = divmod(row_id, 8)
        self._bits += bytes(max(byte + 1 - len(self._bits), 0))
        self._bits[byte] |= 1 << bit

    def __contains__(self, row_id: int) -> bool:
        byte, bit = divmod(row_id, 8)
        return byte < len(self._bits) and bool(self._bits[byte] >> bit & 1)

    def __len__(self) -> int:
        return int.from_bytes(self._bits).bit_count()


class PackedList(Generic[Item]):
    """Holds its items compressed, so it gives back copies."""

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._packs: list[bytes] = []
        self._rest: list[Item] = []
        self.extend(items)

    def append(self, item: Item) -> None:
        self._rest.append(item)
        if len(self._rest) == _AT_ONCE:
            self._packs.append(zlib.compress(pickle.dumps(self._rest), 1))
            self._rest = []

    def extend(self, items: Iterable[Item]) -> None:
        for item in items:
            self.append(item)

    def __iter__(self) -> Iterator[Item]:
        for pack in self._packs:
            yield from pickle.loads(zlib.decompress(pack))
        yield from self._rest

    def __len__(self) -> int:
        return len(self._packs) * _AT_ONCE + len(self._rest)
