"""A set of row ids, at one bit for each id up to the largest."""

from collections.abc import Iterable


class IdSet:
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
