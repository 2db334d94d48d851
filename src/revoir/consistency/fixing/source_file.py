"""The file that a page is published from: finding it, adding text without touching the rest, and writing it."""

import codecs
import difflib
import io
import os
import stat
import tempfile
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from w3lib.encoding import html_body_declared_encoding

from revoir.consistency.fixing.positions import CannotFixError
from revoir.consistency.pages.local_files import INDEXES
from revoir.consistency.rules import SiteFolder
from revoir.model.addresses.urls import lookup_key
from revoir.model.errors import BadInputError
from revoir.model.markup.html import html_codec
from revoir.system.files import flush_to_disk, give_owner, move_over

_EXTENSIONS = (".html", ".htm", ".shtml", ".xhtml")


class SourceFile:
    """The file is never encoded anew, since that would change its invalid bytes and its rarer spellings."""

    def __init__(self, data: bytes, content_type: str | None) -> None:
        self._data = data
        self._codec = html_codec(data, content_type)
        self.text = data.decode(self._codec, "replace")
        ends = Counter({"\n": self.text.count("\n"), "\r": self.text.count("\r"), "\r\n": self.text.count("\r\n")})
        ends.subtract({"\n": ends["\r\n"], "\r": ends["\r\n"]})
        self.newline = ends.most_common(1)[0][0]

    def inserted(self, position: int, addition: str) -> bytes:
        """The bytes, with more text at a position in `text`."""
        addition = "".join(map(self._held, addition)) if self._is_encoding_known() else _in_ascii(addition)
        expected = self.text[:position] + addition + self.text[position:]
        # In ISO-2022-JP, the bytes that switch back to ASCII stand between the two.
        for offset in (self._offset(position), self._offset(position + 1) - 1):
            data = self._data[:offset] + addition.encode(self._codec) + self._data[offset:]
            if data.decode(self._codec, "replace") == expected:
                return data
        raise CannotFixError(f"the bytes at that place are not valid {self._codec}")

    def _is_encoding_known(self) -> bool:
        """Without a declaration, only valid UTF-8 that is already there shows how the file is served."""
        if self.text.startswith("\ufeff") or html_body_declared_encoding(self._data):
            return True
        return self._codec == "utf-8" and not self._data.isascii() and "\ufffd" not in self.text

    def _held(self, character: str) -> str:
        is_held = character.encode(self._codec, "replace").decode(self._codec, "replace") == character
        return character if is_held and character != "\xa0" else _in_ascii(character)

    def _offset(self, position: int) -> int:
        decoder = codecs.getincrementaldecoder(self._codec)
        sizes = range(len(self._data) + 1)
        return bisect_left(sizes, position, key=lambda size: len(decoder("replace").decode(self._data[:size])))


def _in_ascii(text: str) -> str:
    return text.encode("ascii", "xmlcharrefreplace").decode()


def patch_for(path: Path, old: bytes, new: bytes) -> Iterator[bytes]:
    """A unified diff in the file's own bytes: for `patch -p1` under the working folder, else with a full path."""
    names = [os.fsencode(path)] * 2
    if path.is_relative_to(Path.cwd()):
        names = [os.fsencode(f"{side}/{path.relative_to(Path.cwd()).as_posix()}") for side in "ab"]
    before, after = (name + b"\t" * (b" " in name) for name in names)
    old_lines, new_lines = (io.BytesIO(data).readlines() for data in (old, new))
    for line in difflib.diff_bytes(difflib.unified_diff, old_lines, new_lines, before, after):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def replace_file(path: Path, old: bytes, new: bytes) -> None:
    """A reader, or a crash, finds the old content or the new. A symbolic link stays one. Raises OSError too."""
    path = path.resolve()
    status = path.stat()
    if not os.access(path, os.W_OK) or not status.st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH):
        raise CannotFixError("it is read-only")
    handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=".revoir-")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(new)
            file.flush()
            flush_to_disk(handle)
        give_owner(temporary, status)
        os.chmod(temporary, stat.S_IMODE(status.st_mode))
        if path.read_bytes() != old:
            raise CannotFixError("it changed while the fix was worked out. Try again")
        move_over(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def folder_of(url: str, folders: Sequence[SiteFolder]) -> SiteFolder | None:
    """The innermost that holds the page."""
    key = lookup_key(url).partition("?")[0] + "/"
    holding = (folder for folder in folders if key.startswith(lookup_key(folder.url)))
    return max(holding, key=lambda folder: len(lookup_key(folder.url)), default=None)


def file_for(url: str, folders: Sequence[SiteFolder], base: Path) -> str:
    """Spelled from `base`. It is never outside the site's folder, by `..` or by a symbolic link."""
    key, _, query = lookup_key(url).partition("?")
    if not (folder := folder_of(url, folders)):
        raise BadInputError(f"{url} is not a local file. `revoir rules folder` says which folder its site comes from")
    if query:
        raise BadInputError(f"{url} has a query, so no one file stands for it")
    steps = [unquote(step, errors="surrogateescape") for step in key[len(lookup_key(folder.url)) :].split("/") if step]
    if any(step == ".." or not set("/\\\0").isdisjoint(step) for step in steps):
        raise BadInputError(f"{url} names no file inside {folder.path}")
    root = Path(os.path.expanduser(folder.path))
    path = root.joinpath(*steps)
    indexes = [path / index for index in INDEXES]
    plain = [path.with_name(path.name + extension) for extension in ("", *_EXTENSIONS)] if steps else []
    for candidate in indexes + plain if key.endswith("/") else plain + indexes:
        if os.path.isfile(base / candidate):
            if not (base / candidate).resolve().is_relative_to((base / root).resolve()):
                raise BadInputError(f"{candidate} leads out of {folder.path}")
            return candidate.as_posix()
    raise BadInputError(f"{folder.path} has no file for {url}")
