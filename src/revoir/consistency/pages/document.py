"""A page as wrappers see it, wherever it came from."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from revoir.consistency.pages.xml_tree import is_xml, parse_xml
from revoir.model.addresses.urls import absolute
from revoir.model.errors import BadInputError
from revoir.model.markup.html import parse_html


@dataclass(frozen=True)
class LoadedPage:
    name: str  # A URL or a path, as people are shown it.
    url: str
    data: bytes = field(repr=False)
    content_type: str | None = None
    path: Path | None = None
    seen: int | None = None

    @cached_property
    def is_xml(self) -> bool:
        return is_xml(self.data, self.content_type)

    @cached_property
    def tree(self) -> LexborHTMLParser:
        """Raises BadInputError for XML that is not well-formed, and past a limit."""
        try:
            return (parse_xml if self.is_xml else parse_html)(self.data, self.content_type)
        except BadInputError as error:
            raise type(error)(f"{self.name}: {error}") from None

    @cached_property
    def base_url(self) -> str:
        """What its links are relative to."""
        base = self.tree.css_first("base[href]")
        return (base and absolute(self.url, base.attributes["href"] or "")) or self.url


def is_url(page: str) -> bool:
    return page.lower().startswith(("http://", "https://"))
