"""A rewritten document. It depends only on stored bodies, so it can be kept; whether a link is stored can change."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from revoir.model.values import Kind
from revoir.replay.rewrite.elements import Attributes


class LinkState(StrEnum):
    STORED = "stored"
    LATER = "later"
    NOT_STORED = "not-stored"


@dataclass(frozen=True, slots=True)
class NestedFrame:
    """A document that was nested in a `srcdoc` attribute, not yet rewritten."""

    html: str
    url: str
    base: str


@dataclass(slots=True)
class RewrittenDocument:
    """A tag that loads something begins a part. `links` gives, by page, the parts that end its links' tags."""

    parts: list[str] = field(default_factory=list)
    links: dict[str, list[int]] = field(default_factory=dict)
    frames: list[NestedFrame] = field(default_factory=list)
    needed: dict[str, Kind] = field(default_factory=dict)
    lacks: set[str] = field(default_factory=set)
    fed_players: list[float | None] = field(default_factory=list)  # The length of what each showed, if known.
    is_dark: bool = False
    is_truncated: bool = False
    has_paused_parts: bool = False
    lacks_echoes: bool = False
    needs_scripts: bool = False

    def add_tag(self, opening: str, link: str | None, ending: str = ">") -> None:
        if link:
            self.links.setdefault(link, []).append(len(self.parts) + 1)
            self.parts += (opening, ending)
        else:
            self.parts.append(opening + ending)

    def text(self, link_states: Callable[[Collection[str]], Mapping[str, LinkState]] | None = None) -> str:
        parts = self.parts.copy()
        for url, state in link_states(self.links).items() if link_states and self.links else ():
            mark = f' data-revoir-link="{state}"'
            for place in self.links[url]:
                parts[place] = mark + parts[place]
        return "".join(parts)


def start_tag(name: str, attributes: Attributes) -> str:
    """Without its `>`."""
    return f"<{name}" + "".join([f' {key}="{attribute_text(value)}"' for key, value in attributes.items()])


def attribute_text(value: str) -> str:
    return value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")
