"""What to show of a `<noscript>`: the only copy of a picture, a sheet or the text, but no notice and no counter."""

from collections.abc import Collection
from dataclasses import dataclass

from revoir.replay.rewrite.scriptless import pictures, styles
from revoir.replay.rewrite.scriptless.tags import PageTag, tags_in, with_edits

_NEIGHBOURS = 4  # Tags between a placeholder and its fallback, such as the ends of a picture and a link.


@dataclass(frozen=True, slots=True)
class Noscript:
    """`tag` is the whole element, which is at `position` among the page's tags."""

    tag: PageTag
    position: int
    content: str
    inside: list[PageTag]

    @classmethod
    def at(cls, tag: PageTag, position: int) -> "Noscript":
        content = tag.text
        return cls(tag, position, content, list(tags_in(content)))

    @property
    def characters(self) -> int:
        return sum(len(tag.text_before) for tag in self.inside)

    def show(self) -> None:
        """Out of its element, which a browser hides in an exported file."""
        self.tag.replacement = with_edits(self.content, self.inside)

    def show_fallbacks(self, page: list[PageTag], named: Collection[str]) -> None:
        """`named` has the addresses of the pictures and sheets that the page shows by itself."""
        if kept := "".join(_styling(tag, named) for tag in self.inside):
            self.tag.replacement = kept
        images = [tag for tag in self.inside if tag.name == "img" and not pictures.is_tracker(tag)]
        if not images or self.characters or any(one in named for image in images for one in pictures.given(image)):
            return
        twin = self._image_beside(page)
        if twin and "data-loaded" in twin.attributes:
            return
        if twin and (not pictures.given(twin) or pictures.is_marked_lazy(twin)):
            twin.replacement = ""
        elif all(map(_may_be_counter, images)):
            return
        for tag in self.inside:
            if tag.name in ("style", "link"):
                tag.replacement = _styling(tag, named)
        self.show()

    def _image_beside(self, page: list[PageTag]) -> PageTag | None:
        for step in (-1, 1):
            for distance in range(1, _NEIGHBOURS + 1):
                place = self.position + step * distance
                if not 0 <= place < len(page) or page[place + (step < 0)].text_before:
                    break
                if page[place].name == "img":
                    return page[place]
                if page[place].name not in ("a", "/a", "picture", "/picture", "source", "script", "span", "/span"):
                    break
        return None


def _may_be_counter(image: PageTag) -> bool:
    return "?" in image.get("src") and not any(map(image.get, ("alt", "class", "width", "srcset")))


def _styling(tag: PageTag, named: Collection[str]) -> str:
    if tag.name == "style" and (rules := styles.revealing_rules(tag.text)):
        return f"<style>{rules}</style>"
    is_sheet = tag.name == "link" and "stylesheet" in tag.get("rel").lower()
    return tag.markup if is_sheet and tag.get("href") not in named and not styles.is_for_no_scripts(tag) else ""
