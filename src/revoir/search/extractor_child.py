"""The other end of `Extractor`."""

from revoir.home.child import confine, lower_priority, serve
from revoir.model import limits
from revoir.model.query_terms import index_terms
from revoir.search.text import unguarded_text


def _extracted(request: tuple[bytes, str | None]) -> tuple[str, str]:
    text = unguarded_text(*request)[: limits.INDEXED_CHARACTERS]
    return text, index_terms(text)


def main() -> None:
    lower_priority()
    confine(limits.EXTRACTION_BYTES)
    serve(_extracted)


if __name__ == "__main__":
    main()
