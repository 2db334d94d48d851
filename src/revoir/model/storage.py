"""A page's local and session storage, which outlives visits and holds secrets under any name.

A browser does not say when a value was written. So a value is kept only if a recorded page was seen to write it.
"""

import json
import re
from dataclasses import dataclass
from enum import StrEnum

_WORD = re.compile(r"\w+")
_NAME_BYTES = 64
_PART_OF_NAME = re.compile(r"[^\W\d_]{4,}")


class Area(StrEnum):
    LOCAL = "localStorage"
    SESSION = "sessionStorage"


@dataclass(frozen=True, slots=True)
class StorageItem:
    """`previous` is the value that a write replaced."""

    area: Area
    key: str
    value: str
    previous: str | None = None

    @property
    def text(self) -> str:
        """As it is stored. In this form the search for secrets knows the value's name."""
        return json.dumps({self.key: self.value}, ensure_ascii=False)

    @classmethod
    def from_text(cls, area: Area, text: str) -> "StorageItem":
        """Raises ValueError."""
        [(key, value)] = json.loads(text).items()
        return cls(area, key, value)

    @property
    def builds_on_previous(self) -> bool:
        """A list that gains an entry still holds the old ones, whenever those were written."""
        return not set(_WORD.findall(self.previous or "")).isdisjoint(_WORD.findall(self.value))

    @property
    def name_in_script(self) -> bytes:
        """What a script that reads it would hold. Keys are often put together, as in `"draft:" + id`."""
        return max(_PART_OF_NAME.findall(self.key), key=len, default=self.key).encode()[:_NAME_BYTES]


@dataclass(frozen=True, slots=True)
class _Items:
    items: tuple[StorageItem, ...]

    @property
    def size(self) -> int:
        return sum(len(item.key) + len(item.value) + len(item.previous or "") for item in self.items)


@dataclass(frozen=True, slots=True)
class StorageFound(_Items):
    """All that a top-level document found as it began."""


@dataclass(frozen=True, slots=True)
class StorageWritten(_Items):
    """What a document wrote. It may come from any time in the document's life so far, from `since` to `until`."""

    since: int
    until: int
