"""Reading a zip that anyone may have made. No member is ever written out under its own name."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.model.text import human_size

_ESCAPING = re.compile(r"^[/\\]|^[a-zA-Z]:|(?:^|[/\\])\.\.(?:[/\\]|$)")
_ENCRYPTED = 0x1
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)


@contextmanager
def open_zip(file: IO[bytes], depth: int = 0) -> Iterator[zipfile.ZipFile]:
    """`depth` counts the zips around this one. Damage met while the block reads members is a BadInputError too."""
    if depth >= limits.ZIP_DEPTH:
        raise LimitError(f"it has zips nested more than {limits.ZIP_DEPTH} deep.")
    size = file.seek(0, io.SEEK_END)
    try:
        opened = zipfile.ZipFile(file)
    except (*_DAMAGE, ValueError, NotImplementedError):
        raise BadInputError("the zip is cut short or corrupt: its table of contents cannot be read.") from None
    with opened:
        _check(opened.infolist(), size)
        try:
            yield opened
        except (*_DAMAGE, NotImplementedError) as error:
            raise BadInputError(f"the zip is corrupt: {error or 'a member is cut short'}.") from None


def _check(members: list[zipfile.ZipInfo], size: int) -> None:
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
