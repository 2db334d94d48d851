"""Reading WARC, ARC and WACZ."""

from revoir.formats.warc.reading import read
from revoir.formats.warc.wacz import read_wacz

__all__ = ["read", "read_wacz"]
