"""The other end of `Extractor`."""

import os
import sys

from revoir.home.child import serve
from revoir.model import limits
from revoir.model.query_terms import index_terms
from revoir.search.text import unguarded_text


def _extracted(request: tuple[bytes, str | None]) -> tuple[str, str]:
    text = unguarded_text(*request)[: limits.INDEXED_CHARACTERS]
    return text, index_terms(text)


def main() -> None:
    if sys.platform != "win32":
        os.nice(10)
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (limits.EXTRACTION_BYTES, limits.EXTRACTION_BYTES))
    serve(_extracted)


if __name__ == "__main__":
    main()
