"""Sizes as people type them."""

import re

from revoir.model.errors import BadInputError
from revoir.model.text import human_size
from revoir.model.units.numerals import NUMBER, parse_decimal, plainly_spelled

_DECIMAL = "k(?:ilo)?|m(?:ega?)?|g(?:iga?)?|t(?:era)?"
_BINARY = "ki(?:bi)?|mi|mebi|gi(?:bi)?|ti|tebi"
_SIZE = rf"({NUMBER}) ?(?:(?:({_DECIMAL})|({_BINARY}))(?:[bos]|bs| ?bytes?)?|b|bytes?)?"


def parse_size(text: str) -> int:
    """`1.5 MB` is 1,500,000 bytes; `1.5 MiB` is 1,572,864."""
    found = re.fullmatch(_SIZE, plainly_spelled(text))
    if not found:
        raise BadInputError(f"{text!r} is not a size. Write it like 500 kB, 1.5 GB or 2 GiB.")
    number, decimal, binary = found.groups()
    unit = (1024 if binary else 1000) ** " kmgt".index((decimal or binary or " ")[0])
    return min(int(parse_decimal(number, is_whole=unit == 1) * unit), 2**62)


def exact_size(size: int) -> str:
    """Text that reads back as just that size."""
    return human_size(size) if parse_size(human_size(size)) == size else f"{size} B"
