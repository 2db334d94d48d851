"""Extracting text in a child process."""

from typing import NamedTuple

from revoir.system.child import Child, Log


class Extracted(NamedTuple):
    """The text and its index terms. `limit` says why some of it is missing."""

    text: str
    terms: str
    limit: str | None = None


class Extractor(Child):
    def __init__(self, log: Log | None = None) -> None:
        super().__init__("revoir.search.text:text_and_terms", "reads text", log, niceness=10)

    def extract(self, data: bytes, content_type: str | None) -> Extracted:
        return Extracted(*self.ask(data, content_type))
