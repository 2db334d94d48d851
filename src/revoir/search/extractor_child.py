"""The other end of `Extractor`."""

from revoir.model import limits
from revoir.model.errors import LimitError
from revoir.model.query.query_terms import index_terms
from revoir.search.text import unguarded_text
from revoir.system.child import confine, lower_priority, serve


def _extracted(request: tuple[bytes, str | None]) -> tuple[str, str, str | None]:
    try:
        whole = unguarded_text(*request)
    except LimitError as error:
        return "", "", str(error)
    text = whole[: limits.INDEXED_CHARACTERS]
    limit = f"its text is over the limit of {limits.INDEXED_CHARACTERS:,} characters" if text != whole else None
    return text, index_terms(text), limit


def main() -> None:
    lower_priority()
    confine(limits.EXTRACTION_BYTES)
    serve(_extracted)


if __name__ == "__main__":
    main()
