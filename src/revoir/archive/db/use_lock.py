"""Who has the archive open. Any number of processes share this lock; replacing the file takes it alone.

The archive's own locks will not do: they stay with the old file, where a process that waited would then write.
The lock is an empty SQLite file, which gives shared locks on every platform and lets go when a process dies.
"""

from pathlib import Path

import apsw

from revoir.model.errors import ArchiveBusyError

_DRAFT = ".encrypting"
_LETTING_GO_MS = 1000

IN_USE = (
    "another program has the archive open. End it (`revoir browse`, `serve`, `open`, a browser with the extension…) "
    "and try again."
)


def share(path: Path, busy_ms: int) -> apsw.Connection:
    """Held until the result is closed."""
    refusal = "`revoir encrypt`, or a salvage, is rewriting the archive. Try again when it is done."
    return _take(path, "BEGIN; SELECT count(*) FROM sqlite_schema", busy_ms, refusal)


def take_alone(path: Path) -> apsw.Connection:
    return _take(path, "PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE", _LETTING_GO_MS, IN_USE)


def draft_of(path: Path, ending: str = _DRAFT) -> Path:
    """Where the next file is built: beside the real one, if `path` is a link."""
    real = path.resolve()
    return real.with_name(real.name + ending)


def remove_draft(path: Path, ending: str = _DRAFT) -> None:
    draft = draft_of(path, ending)
    for leftover in list(draft.parent.glob(f"{draft.name}*")):
        leftover.unlink(missing_ok=True)


def _take(path: Path, sql: str, busy_ms: int, refusal: str) -> apsw.Connection:
    file = path.parent.with_name("in-use")
    if not file.exists():
        file.touch(0o600)
    lock = apsw.Connection(str(file))
    lock.set_busy_timeout(busy_ms)
    try:
        lock.execute(sql).fetchall()
    except apsw.BusyError:
        lock.close()
        raise ArchiveBusyError(refusal) from None
    remove_draft(path)  # Nobody is encrypting, so an interruption left it.
    return lock
