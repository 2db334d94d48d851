"""The other end of `Extractor`."""

import os
import sys

from revoir.home.child import confine, serve
from revoir.model import limits
from revoir.model.query_terms import index_terms
from revoir.search.text import unguarded_text


def _extracted(request: tuple[bytes, str | None]) -> tuple[str, str]:
    text = unguarded_text(*request)[: limits.INDEXED_CHARACTERS]
    return text, index_terms(text)


def main() -> None:
    if sys.platform != "win32":
        os.nice(10)
    confine(limits.EXTRACTION_BYTES)
    serve(_extracted)


if __name__ == "__main__":
    main()
