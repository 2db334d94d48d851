"""Where a document came from, and where its URLs go."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Protocol, TypedDict

from revoir.model.addresses.urls import absolute, is_web, page_url, without_fragment
from revoir.model.values import Kind

NOTHING = "data:,"
BLANK_FRAME = "about:blank"

# Style sheets select on these (`a[href^="http"]`), so the value that the page gave is kept under another name.
SELECTED_ATTRIBUTES = ("href", "src", "target", "download")

Face = TypedDict(
    "Face", {"font-family": str, "font-weight": str, "font-style": str, "font-stretch": str, "unicode-range": str}
)


def original_name(attribute: str) -> str:
    return f"data-revoir-{attribute}-was"


class Addresses(Protocol):
    """The archive's own addresses for what one document refers to."""

    def component(self, url: str, kind: Kind) -> str: ...

    def link(self, url: str) -> str:
        """If the URL ends in `#`, a simple anchor can be added to the end of its address."""

    def frame(self, position: int) -> str: ...


@dataclass(frozen=True, slots=True)
class Context:
    """`loaded` holds the URLs that the visit loaded; it decides among alternative images.

    `scheme` is the colour scheme to keep to, whatever the reader's. `lacks` gathers what is not kept, by kind.
    `videos` is the address that plays what a script fed to a player, if there is one.
    """

    url: str
    base: str
    addresses: Addresses
    loaded: Collection[str] = ()
    scripts_ran: bool = False
    needed: dict[str, Kind] = field(default_factory=dict)
    scheme: str | None = None
    find_fonts: Callable[[list[Face], str], list[tuple[Face, str | None]]] | None = None
    lacks: set[str] = field(default_factory=set)
    # For a rendering's own sheets, which may have been read before the route changed, or have come as modules.
    loaded_by_name: dict[str, list[str]] | None = None
    videos: str | None = None

    def with_base(self, reference: str) -> "Context":
        return replace(self, base=absolute(self.url, reference) or self.base)

    def _located(self, reference: str) -> str:
        """The one URL that was loaded and ends as a relative reference does, unless that was loaded as it stands."""
        path, mark, fragment = reference.partition("#")
        namesakes = (self.loaded_by_name or {}).get(path.rpartition("/")[2])
        if not namesakes or self.was_loaded(reference) or path.startswith("/"):
            return reference
        found = [url for url in namesakes if url.endswith("/" + path.lstrip("./"))]
        return found[0] + mark + fragment if len(found) == 1 else reference

    def was_loaded(self, reference: str) -> bool:
        url = absolute(self.base, reference)
        return url is not None and without_fragment(url) in self.loaded

    def component(self, reference: str, kind: Kind, *, needed: bool = True) -> str:
        """The address to load in place of a reference. It is not `needed` if a browser may never ask for it."""
        reference = reference.strip()
        if not reference or reference.startswith("#"):
            return reference
        if reference[:5].lower() == "data:" and kind is not Kind.FRAME:
            return reference
        url = absolute(self.base, self._located(reference))
        if url is None or not is_web(url):
            if reference.startswith("blob:") and kind is Kind.IMAGE:
                self.lacks.add("blob")
            return BLANK_FRAME if kind is Kind.FRAME else NOTHING
        url, mark, fragment = url.partition("#")
        if fragment and kind is Kind.IMAGE and url == without_fragment(self.url):
            return mark + fragment
        if needed:
            self.needed.setdefault(url, kind)
        return self.addresses.component(url, kind) + mark + fragment

    def anchor(self, url: str) -> str | None:
        """`#name` if the URL is a place in this very document."""
        target, mark, fragment = url.partition("#")
        is_here = mark and target in (without_fragment(self.url), self.base) and page_url(url) == target
        return mark + fragment if is_here else None
