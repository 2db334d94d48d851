"""When recording was paused, for a recording browser whose Revoir was suspended and so could not see it.

The file exists only while that browser runs.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from revoir.model.moments import END, now
from revoir.system.files import write_private

Pause = tuple[int, int]

_REMEMBERED = 100


class PauseLog:
    def __init__(self, path: Path) -> None:
        self._path = path

    @contextmanager
    def kept(self, *, is_paused: bool) -> Iterator[None]:
        self._write([(now(), END)] if is_paused else [])
        try:
            yield
        finally:
            self._path.unlink(missing_ok=True)

    def read(self) -> list[Pause]:
        """One that goes on lasts until `END`."""
        try:
            return [(since, until) for since, until in json.loads(self._path.read_bytes())]
        except (FileNotFoundError, ValueError):
            return []

    def note(self, *, is_paused: bool) -> None:
        if not self._path.exists():
            return
        pauses = self.read()
        since = pauses.pop()[0] if pauses and pauses[-1][1] == END else None
        if is_paused or since:
            self._write([*pauses, (since or now(), END if is_paused else now())])

    def _write(self, pauses: list[Pause]) -> None:
        with suppress(OSError):  # A full disk must not keep anyone from pausing.
            write_private(self._path, json.dumps(pauses[-_REMEMBERED:]).encode())
