"""Lazy pictures, whose address waits in another attribute until a script moves it."""

import re
from collections.abc import Iterator, Mapping

from revoir.replay.rewrite.elements import srcset_candidates
from revoir.replay.rewrite.scriptless.tags import PageTag

_SOURCES = ("data-lazy-src", "data-src", "data-original", "data-lazy", "data-lazyload", "data-echo", "data-actualsrc")
_SETS = ("data-lazy-srcset", "data-srcset", "data-original-set")
_BACKGROUNDS = ("data-bg", "data-background-image", "data-background", "data-bg-image", "data-lazy-bg")
HOLDING_BACK = ", ".join(f"[{name}]" for name in (*_SOURCES, *_SETS, *_BACKGROUNDS))  # A selector.
_ADDRESS = re.compile(r"(?!#|\d+$)(?=[^{}<>]*[./])[^{}<>]+")  # Not a colour, a number or a template.
_CSS_URL = re.compile(r"""url\(\s*+["']?([^"']*)["']?\s{0,9}\)""")
_PLACEHOLDER = re.compile(
    r"(?i)^(?:data:|about:|#|$)|(?<![a-z])(?:blank|spacer|pixel|placeholder|transparent|lazy|loading|loader|1x1)"
    r"[^/]{0,40}$|/gr[ae]y\.gif$"
)
_WAITING = ("lazy", "lazyload", "lazyloading", "lazy-load", "lazy-hidden", "swiper-lazy", "owl-lazy")
_LOADED = ("lazyloaded", "lazy-loaded", "loaded", "is-loaded", "b-loaded")
_WIDEST = 1600


def _first(attributes: Mapping[str, str | None], names: tuple[str, ...]) -> str:
    values = ((attributes.get(name) or "").strip() for name in names)
    addresses = (found[1] if (found := _CSS_URL.fullmatch(value)) else value for value in values)
    return next((one for one in addresses if _ADDRESS.fullmatch(one) and not one.startswith("data:")), "")


def held_back(name: str, attributes: Mapping[str, str | None]) -> list[str]:
    """The addresses that a script would give an element with this tag. They are alternatives to each other."""
    if name in ("img", "source"):
        addresses = [_first(attributes, _SOURCES), *_addresses_in(_first(attributes, _SETS))]
    else:
        addresses = [_first(attributes, _SOURCES if name == "iframe" else _BACKGROUNDS)]
    return list(filter(None, addresses))


def _addresses_in(srcset: str) -> list[str]:
    """The one that best suits an ordinary screen comes first."""

    def misfit(candidate: tuple[str, str]) -> float:
        size = re.fullmatch(r"\s*(\d{1,6}(?:\.\d+)?)([wx])\s*", candidate[1])
        return abs(float(size[1]) - (_WIDEST if size[2] == "w" else 1)) if size else 0

    return [address for address, _ in sorted(srcset_candidates(srcset), key=misfit)]


def given(tag: PageTag) -> list[str]:
    """The addresses of an `<img>` or a `<source>` as it stands, apart from placeholders."""
    addresses = (tag.get("src"), *_addresses_in(tag.get("srcset")))
    return [address for address in addresses if not _PLACEHOLDER.search(address)]


def is_marked_lazy(tag: PageTag) -> bool:
    return "lazy" in tag.get("class").lower() or "data-lazy-src" in tag.attributes


def is_tracker(tag: PageTag) -> bool:
    is_tiny = all(tag.get(side).removesuffix("px") in ("0", "1") for side in ("width", "height"))
    return is_tiny or tag.is_undisplayed or bool(re.search(r"left:\s*-\d{3}", tag.get("style")))


def load(tag: PageTag) -> None:
    """Does to an element what its loader would."""
    attributes = tag.attributes
    source, srcset = _first(attributes, _SOURCES), _first(attributes, _SETS)
    if tag.name in ("img", "source", "iframe"):
        moved = {"src": source, "srcset": srcset}
        for name, value in moved.items():
            attributes.pop(name, None)  # A placeholder in either would win.
            if value:
                attributes[name] = value
        if (sizes := tag.get("data-lazy-sizes") or tag.get("data-sizes")) not in ("", "auto"):
            attributes["sizes"] = sizes
    else:
        address = re.sub(r'["\\\n]', lambda found: f"%{ord(found[0]):02X}", _first(attributes, _BACKGROUNDS))
        attributes["style"] = f'{tag.get("style")};background-image:url("{address}")'
    for name in (*_SOURCES, *_SETS):  # Style sheets hide `img[data-src]`.
        attributes.pop(name, None)
    attributes["data-loaded"] = "true"
    tag.change_classes(_WAITING, _LOADED)
    tag.make_opaque()


def pictures_in(tags: list[PageTag]) -> Iterator[list[PageTag]]:
    """Each `<img>` after the `<source>`s of its `<picture>`, and each other element that may hold a picture back."""
    sources: list[PageTag] = []
    for tag in tags:
        if tag.name == "source" and "src" not in tag.attributes:
            sources.append(tag)
        elif tag.name == "img":
            yield [*sources, tag]
            sources = []
        elif tag.name in ("/picture", "/video", "/audio"):
            sources = []
        elif "data-" in tag.markup and held_back(tag.name, tag.attributes):
            yield [tag]
