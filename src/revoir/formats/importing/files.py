"""Importing files and folders. One bad file does not stop the others."""

import io
import os
import stat
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from revoir.archive.archive import Archive
from revoir.archive.statistics.sums import catch_up_sums
from revoir.formats.importing.detect import UnknownFormatError, reader_for
from revoir.formats.importing.importer import Importer
from revoir.formats.importing.progress import Progress, Tally, watched
from revoir.formats.importing.sealed import SealedFile
from revoir.home.user import User
from revoir.model.errors import ArchiveError, BadInputError, PassphraseError


@dataclass(frozen=True, slots=True)
class Source:
    content: Path | SealedFile
    name: str
    is_in_folder: bool = False

    @property
    def size(self) -> int:
        if isinstance(self.content, SealedFile):
            return self.content.size
        return self.content.stat().st_size if os.path.isfile(self.content) else 0


@dataclass(frozen=True, slots=True)
class Outcome:
    """With a `problem`, the tally is of what was whole before it."""

    name: str
    tally: Tally
    problem: str | None = None
    is_skipped: bool = False

    @property
    def line(self) -> str:
        if self.is_skipped:
            return f"{self.name}: skipped, not a format that Revoir imports"
        if not self.problem:
            return f"{self.name}: {self.tally.summary}"
        kept = f" Imported all the same: {self.tally.summary}." if self.tally.visits or self.tally.exchanges else ""
        return f"{self.name}: {self.problem.rstrip('.')}.{kept}"


def sources_in(paths: Sequence[Path]) -> Iterator[Source]:
    for path in paths:
        if not path.is_dir():
            yield Source(path, str(path))
            continue
        unreadable: list[OSError] = []
        found = [Path(folder, name) for folder, _, names in os.walk(path, onerror=unreadable.append) for name in names]
        found += [Path(error.filename) for error in unreadable]
        yield from (Source(one, str(one), is_in_folder=True) for one in sorted(found))


def import_files(
    user: User,
    archive: Archive,
    sources: Sequence[Source],
    progress: Progress,
    *,
    restore: bool = False,
    passphrase: Callable[[], str | None] = lambda: None,
) -> Generator[Outcome, None, None]:
    """Raises ArchiveError if the archive can take no more. Close it before the archive."""
    importer = Importer(user, archive, progress, restore)
    importer.passphrase = passphrase
    sizes = [source.size for source in sources]
    progress.total = sum(sizes)
    try:
        for source, size in zip(sources, sizes, strict=True):
            progress.begin(source.name, size)
            importer.tally = Tally()
            try:
                outcome = _attempt(source, importer, progress)
                importer.flush()
            except ArchiveError as error:
                raise type(error)(f"{source.name} was not imported to its end: {error}") from None
            yield outcome
        importer.late_secrets.finish()
    except BaseException:
        with suppress(ArchiveError):  # What was imported stays, even after Ctrl-C.
            importer.late_secrets.finish()
        raise
    catch_up_sums(archive.database)


def _attempt(source: Source, importer: Importer, progress: Progress) -> Outcome:
    try:
        _read(source, importer, progress)
    except UnknownFormatError as error:
        if source.is_in_folder:
            return Outcome(source.name, importer.tally, is_skipped=True)
        return Outcome(source.name, importer.tally, str(error))
    except (BadInputError, PassphraseError) as error:
        return Outcome(source.name, importer.tally, str(error))
    except OSError as error:
        return Outcome(source.name, importer.tally, (error.strerror or str(error)).lower())
    return Outcome(source.name, importer.tally)


def _read(source: Source, importer: Importer, progress: Progress) -> None:
    content = source.content
    raw, path = (_open(content, importer.user), str(content)) if isinstance(content, Path) else (content, "")
    with raw, watched(raw, path, progress) as file:
        file.seek(0)
        reader_for(file)(file, source.name, importer)


def _open(path: Path, user: User) -> io.FileIO:
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):  # Opening a pipe would wait for ever.
        raise UnknownFormatError("it is not a regular file. Save it to one first.")
    # Closing one of these would drop this process's locks on the archive.
    if path.resolve().parent in (user.archive_path.parent.resolve(), user.folder.resolve()):
        raise UnknownFormatError("it is one of this archive's own files.")
    return io.FileIO(path)
