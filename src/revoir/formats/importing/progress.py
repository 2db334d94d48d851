"""How far an import has come, and what it took in."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, BinaryIO

from revoir.model.errors import RevoirError
from revoir.model.text import counted

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_WARNINGS_KEPT = 20
_SHARE_OF_FIRST_PASS = 0.1
_BUFFER_BYTES = 64 * 1024


class StoppedError(RevoirError):
    """The work was stopped on request."""


class Progress:
    """In bytes. One thread works; any other may read it, or set `is_stopped`."""

    def __init__(self) -> None:
        self.name = ""
        self.total = 0
        self.done = 0
        self.is_stopped = False
        self._end_of_file = 0
        self._share = 1.0

    def begin(self, name: str, size: int) -> None:
        self.name, self.done = name, self._end_of_file
        self._end_of_file += size

    @contextmanager
    def looking_ahead(self) -> Iterator[None]:
        self._share = _SHARE_OF_FIRST_PASS
        try:
            yield
        finally:
            self._share = 1.0

    def advance(self, size: int) -> None:
        if self.is_stopped:
            raise StoppedError("stopped before the end.")
        self.done = min(self.done + round(size * self._share), self._end_of_file)


class _WatchedFile(io.RawIOBase):
    def __init__(self, file: io.RawIOBase, path: str, progress: Progress) -> None:
        self.name = path
        self._file = file
        self._progress = progress

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        size = self._file.readinto(buffer) or 0
        self._progress.advance(size)
        return size

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._file.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def watched(file: io.RawIOBase, path: str, progress: Progress) -> BinaryIO:
    """Reading it advances `progress`. Its `name` is the path, which an upload does not have."""
    return io.BufferedReader(_WatchedFile(file, path, progress), _BUFFER_BYTES)


@dataclass(slots=True)
class Tally:
    """Of one file."""

    visits: int = 0
    new_visits: int = 0
    exchanges: int = 0
    gaps: int = 0
    refused: int = 0
    deleted: int = 0
    removed_marks: int = 0
    warnings: list[str] = field(default_factory=list)
    more_warnings: int = 0

    def warn(self, message: str) -> None:
        if len(self.warnings) < _WARNINGS_KEPT:
            self.warnings.append(message)
        else:
            self.more_warnings += 1

    @property
    def summary(self) -> str:
        parts = [counted(self.visits, "visit") + (f" ({self.new_visits:,} new)" * (self.new_visits != self.visits))]
        parts += [counted(self.exchanges, "exchange")] if self.exchanges else []
        parts += [counted(self.gaps, "gap")] if self.gaps else []
        return ", ".join(parts)

    @property
    def remarks(self) -> list[str]:
        counts = (
            (self.more_warnings, f"and {self.more_warnings:,} more like these"),
            (self.refused, f"left out {counted(self.refused, 'visit')} to excluded sites or not to the web"),
            (self.deleted, f"left out {counted(self.deleted, 'visit')} that you once forgot; --restore takes them in"),
            (
                self.removed_marks,
                f"left out {self.removed_marks:,} of its tags, pins and mutes that you once removed;"
                " --restore takes them in",
            ),
        )
        return self.warnings + [remark for count, remark in counts if count]
