"""A rewritten document. It depends only on stored bodies, so it can be kept; whether a link is stored can change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from html import escape

from revoir.model.values import Kind
from revoir.replay.rewrite.elements import Attributes


class LinkState(StrEnum):
    STORED = "stored"
    LATER = "later"
    NOT_STORED = "not-stored"


@dataclass(frozen=True, slots=True)
class LinkSlot:
    """The place in a start tag where a link's state goes."""

    url: str


@dataclass(frozen=True, slots=True)
class Frame:
    """A document that was nested in a `srcdoc` attribute, not yet rewritten."""

    html: str
    url: str
    base: str


@dataclass(slots=True)
class Document:
    parts: list[str | LinkSlot] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    needed: dict[str, Kind] = field(default_factory=dict)
    is_dark: bool = False
    is_truncated: bool = False

    def start_tag(self, name: str, attributes: Attributes, link: str | None) -> None:
        text = f"<{name}" + "".join([f' {key}="{_attribute_text(value)}"' for key, value in attributes.items()])
        self.parts += (text, LinkSlot(link), ">") if link else (text + ">",)

    def text(self, link_state: Callable[[str], LinkState]) -> str:
        return "".join(
            [part if isinstance(part, str) else f' data-revoir-link="{link_state(part.url)}"' for part in self.parts]
        )


def _attribute_text(value: str) -> str:
    return escape(value, quote=False).replace('"', "&quot;")
