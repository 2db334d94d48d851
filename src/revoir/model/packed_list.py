"""A long list in a fraction of the memory, for what must not go to a temporary file."""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")

_AT_ONCE = 256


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
