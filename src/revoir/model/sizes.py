"""Sizes as people type them."""

import re
from decimal import Decimal

from revoir.model.errors import BadInputError

_SIZE = re.compile(r"(\d{1,15}(?:\.\d{1,9})?) ?(?:([kmgt])(i?))?(?:b|bytes?)?")


def parse_size(text: str) -> int:
    """`1.5 MB` is 1,500,000 bytes; `1.5 MiB` is 1,572,864."""
    found = _SIZE.fullmatch(" ".join(text.lower().split()))
    if not found:
        raise BadInputError(f"{text!r} is not a size. Write it like 500 kB, 1.5 GB or 2 GiB.")
    unit = (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")
    return min(int(Decimal(found[1]) * unit), 2**62)
