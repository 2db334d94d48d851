"""The files to import: finding them, telling each one's format from its content, and running its reader."""

import io
import lzma
import os
import pkgutil
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, BinaryIO

from revoir.formats.importing.importer import Importer
from revoir.home.user import User
from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.model.text import human_size

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

HEAD_BYTES = 64 * 1024
UNKNOWN_FORMAT = (
    "it is not a Revoir exchange file, WARC, ARC, WACZ, HAR, saved page (MHTML, SingleFile, Safari),"
    " browser history or bookmark export."
)
SINGLE_FILE_MANIFEST = r"(?:\d[^/]*/)?manifest\.json"  # It may be in a folder that is named after the time.

_BOM = rb"(?:\xef\xbb\xbf)?\s*+"
_WARC = _BOM + rb"(?:WARC/\d|filedesc://)"
# How a file begins, and its reader as `module:function` within this package. Lists of links have a table of their own.
_BY_START = {
    _WARC: "warc.reading:read",
    rb"SQLite format 3\0": "lists.databases:read",
    _BOM + rb'\{(?:\s*"log"\s*:|.*?"log"\s*:\s*\{\s*"(?:version|creator|pages|entries)")': "har:read",
    rb"bplist00|" + _BOM + rb"(?:<[?!][^>]*+>\s*+)*+<plist": "saved_pages.safari:read",
    rb"(?:\x89PNG.{0,1000}?|" + _BOM + rb"(?:<![^>]*+>\s*+)?)<html data-sfz": "saved_pages.single_file:read_zip",
    _BOM + rb"(?=<).*?<!--\s*+(?:Page saved with|Archive processed by) SingleFile": "saved_pages.single_file:read",
    _BOM + rb"(?i:(?:[^\r\n]+\r?\n){0,50}?content-type:\s*multipart/related)": "saved_pages.mhtml:read",
}
# A member that marks a kind of zip.
_BY_MEMBER = {
    r"revoir\.json": "exchange_file.reading:read",
    r"datapackage\.json": "warc.reading:read_wacz",
    SINGLE_FILE_MANIFEST: "saved_pages.single_file:read_zip",
}
_ESCAPING = re.compile(r"^[/\\]|^[a-zA-Z]:|(?:^|[/\\])\.\.(?:[/\\]|$)")
_ENCRYPTED = 0x1
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)


class UnknownFormatError(BadInputError):
    """The file is of no kind that Revoir reads."""


@dataclass(frozen=True, slots=True)
class InputFile:
    content: Path | BinaryIO
    name: str
    size: int
    is_in_folder: bool = False

    def read(self, user: User, importer: Importer) -> None:
        content = self.content
        with _open(content, user) if isinstance(content, Path) else nullcontext(content) as raw:
            path = str(content) if isinstance(content, Path) else ""
            file = io.BufferedReader(_WatchedFile(raw, path, importer.advance), HEAD_BYTES)
            file.seek(0)
            _reader_for(file)(file, importer)


def input_files(given: Iterable[str | Path | BinaryIO]) -> Iterator[InputFile]:
    """A folder stands for all the files below it."""
    for one in given:
        if not isinstance(one, str | Path):
            yield InputFile(one, str(getattr(one, "name", "the file")), one.seek(0, io.SEEK_END))
        elif not os.path.isdir(one):
            yield _on_disk(Path(one), is_in_folder=False)
        else:
            unreadable: list[OSError] = []
            walk = os.walk(one, onerror=unreadable.append)
            found = [Path(folder, name) for folder, _, names in walk for name in names]
            found += [Path(error.filename) for error in unreadable]
            yield from (_on_disk(path, is_in_folder=True) for path in sorted(found))


@contextmanager
def open_zip(file: IO[bytes], depth: int = 0) -> Iterator[zipfile.ZipFile]:
    """For a zip that anyone may have made. No member is ever written out under its own name.

    `depth` counts the zips around this one. Damage met while the block reads members is a BadInputError too.
    """
    if depth >= limits.ZIP_DEPTH:
        raise LimitError(f"it has zips nested more than {limits.ZIP_DEPTH} deep.")
    size = file.seek(0, io.SEEK_END)
    try:
        opened = zipfile.ZipFile(file)
    except (*_DAMAGE, ValueError, NotImplementedError):
        raise BadInputError("the zip is cut short or corrupt: its table of contents cannot be read.") from None
    with opened:
        _check_members(opened.infolist(), size)
        try:
            yield opened
        except (*_DAMAGE, NotImplementedError) as error:
            raise BadInputError(f"the zip is corrupt: {error or 'a member is cut short'}.") from None


class _WatchedFile(io.RawIOBase):
    """Its `name` is the path, which an upload does not have."""

    def __init__(self, file: BinaryIO, path: str, advance: Callable[[int], None]) -> None:
        self.name, self._file, self._advance = path, file, advance

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        view = memoryview(buffer)
        data = self._file.read(len(view))
        view[: len(data)] = data
        self._advance(len(data))
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._file.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def _on_disk(path: Path, *, is_in_folder: bool) -> InputFile:
    return InputFile(path, str(path), path.stat().st_size if os.path.isfile(path) else 0, is_in_folder)


def _open(path: Path, user: User) -> BinaryIO:
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):  # Opening a pipe would wait for ever.
        raise UnknownFormatError("it is not a regular file. Save it to one first.")
    # Closing one of these would drop this process's locks on the archive.
    if path.resolve().parent in (user.archive_path.parent.resolve(), user.folder.resolve()):
        raise UnknownFormatError("it is one of this archive's own files.")
    return io.FileIO(path)


def _reader_for(file: BinaryIO) -> Callable[[BinaryIO, Importer], None]:
    """Leaves the file at its start."""
    head = file.read(HEAD_BYTES)
    if not head:
        raise UnknownFormatError("it is empty.")
    found = _of_zip(file) if head.startswith(b"PK\3\4") else _of_start(head)
    file.seek(0)
    reader: Callable[[BinaryIO, Importer], None] = pkgutil.resolve_name(f"revoir.formats.{found}")
    return reader


def _of_zip(file: BinaryIO) -> str:
    with open_zip(file) as opened:
        names = opened.namelist()
    readers = (reader for member, reader in _BY_MEMBER.items() if any(map(re.compile(member).fullmatch, names)))
    return next(readers, "lists.reading:read_zip")


def _of_start(head: bytes) -> str:
    if head.startswith(b"\x1f\x8b"):
        try:
            start = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head, 64)
        except zlib.error:
            raise BadInputError("its gzip compression is corrupt.") from None
        if not re.match(_WARC, start):
            raise UnknownFormatError(f"{UNKNOWN_FORMAT} If it holds one, unpack it first.")
        return _BY_START[_WARC]
    readers = (reader for start, reader in _BY_START.items() if re.match(start, head, re.DOTALL))
    return next(readers, "lists.reading:read")


def _check_members(members: list[zipfile.ZipInfo], size: int) -> None:
    for member in members:
        if _ESCAPING.search(member.filename):
            raise BadInputError(f"the path {member.filename!r} escapes the zip.")
        if member.flag_bits & _ENCRYPTED:
            raise BadInputError(f"{member.filename!r} has a zip password. Unpack it first.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # The other methods are expanded without a bound on each step.
            raise BadInputError(f"{member.filename!r} is compressed by a method other than deflate.")
        if not 0 <= member.header_offset < size:
            raise BadInputError(f"the zip is corrupt: {member.filename!r} lies outside it.")
    # zipfile never gives more of a member than its stated size, so the stated sizes can be trusted.
    expanded = sum(member.file_size for member in members)
    allowed = max(limits.ZIP_EXPANDED_BYTES, size * limits.DECOMPRESSION_RATIO)
    if expanded > allowed:
        raise LimitError(f"the zip expands to {human_size(expanded)}, past the limit of {human_size(allowed)}.")
