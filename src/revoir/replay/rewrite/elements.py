"""What becomes of each element, in HTML and XML alike.

Elements are disarmed rather than removed, so that selectors which count siblings still match. The viewer's
Content-Security-Policy stops scripts and loads a second time; for navigation and connection hints, these rules are
the main defence.
"""

import re

from revoir.model.addresses.urls import absolute, is_web, page_url
from revoir.model.values import Kind
from revoir.replay.rewrite.context import SELECTED_ATTRIBUTES, Context, original_name
from revoir.replay.rewrite.css import rewrite_css

Attributes = dict[str, str]

INERT_LINK = "#revoir-inert"
FRAME_ADDRESS = {"iframe": "src", "frame": "src", "embed": "src", "object": "data"}

_DROPPED = frozenset(
    [
        "action",
        "archive",
        "attributionsrc",
        "autofocus",
        "browsingtopics",
        "classid",
        "codebase",
        "credentialless",
        "crossorigin",
        "csp",
        "data-revoir-link",
        "download",
        "formaction",
        "formtarget",
        "http-equiv",
        "imagesrcset",
        "integrity",
        "longdesc",
        "manifest",
        "nonce",
        "ping",
        "referrerpolicy",
        "sandbox",
        "srcdoc",
        "target",
        "xml:base",
    ]
)
_NOT_A_HANDLER = frozenset({"on", "once", "one", "online", "only"})
_CSS_VALUED = frozenset(
    [
        "style",
        "clip-path",
        "cursor",
        "fill",
        "filter",
        "marker",
        "marker-end",
        "marker-mid",
        "marker-start",
        "mask",
        "media",
        "stroke",
    ]
)
_ANIMATIONS = frozenset({"animate", "set", "animatecolor", "animatemotion", "animatetransform"})
_SOURCE_KINDS = {
    "audio": Kind.MEDIA,
    "embed": Kind.FRAME,
    "frame": Kind.FRAME,
    "iframe": Kind.FRAME,
    "image": Kind.IMAGE,  # HTML reads it as `<img>`.
    "img": Kind.IMAGE,
    "input": Kind.IMAGE,
    "source": Kind.MEDIA,
    "track": Kind.OTHER,
    "video": Kind.MEDIA,
}
_CANDIDATE = re.compile(r"[\s,]*+(\S*[^\s,])(?:,+(?!\S)|([^,]*))", re.ASCII)


def rewrite_element(tag: str, original: Attributes, context: Context) -> tuple[Attributes, str | None]:
    """An element's new attributes and, if it links to another page, that page's URL. `tag` is in lower case."""
    if tag in ("script", "base", "param"):
        return {}, None
    attributes = {name: value for name, value in original.items() if not _is_dropped(tag, name, value)}
    if tag in FRAME_ADDRESS and "srcdoc" in original:
        attributes.pop(FRAME_ADDRESS[tag], None)
    elif tag in FRAME_ADDRESS and "data-revoir-url" in original:  # Where the frame was in the end.
        attributes[FRAME_ADDRESS[tag]] = original["data-revoir-url"]
    link = None
    for name, value in list(attributes.items()):
        if name in _CSS_VALUED:
            attributes[name] = rewrite_css(value, context) if "(" in value else value
        elif name == "href" or name.endswith(":href"):
            if tag in ("a", "area"):
                attributes[name], link = rewrite_link(value, context)
            else:
                attributes[name] = _reference(tag, value, original, context)
        elif kind := _component_kind(tag, name):
            is_needed = tag not in ("source", "track") and "srcset" not in original
            attributes[name] = context.component(value, kind, needed=is_needed)
    if "srcset" in attributes:
        _choose_image(attributes, original, context)
    if tag == "link":
        _disarm_link_element(attributes)
    if link:
        attributes["target"] = "_top"
    attributes.update({original_name(name): original[name] for name in SELECTED_ATTRIBUTES if name in original})
    return attributes, link


def _is_dropped(tag: str, name: str, value: str) -> bool:
    if name in _DROPPED or (name.startswith("on") and name.isalpha() and name not in _NOT_A_HANDLER):
        return True
    if tag == "meta":
        is_policy = name == "name" and value.strip().lower() == "referrer"
        return is_policy or name == "charset" or (name == "content" and "url" in value.lower())
    return tag in _ANIMATIONS and name.lower() == "attributename" and value.strip().endswith(("href", "target"))


def _component_kind(tag: str, name: str) -> Kind | None:
    if name == "src":
        return _SOURCE_KINDS.get(tag)
    if name == "data" and tag == "object":
        return Kind.FRAME
    is_background = name == "background" and tag in ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th")
    return Kind.IMAGE if is_background or (name == "poster" and tag == "video") else None


def rewrite_link(reference: str, context: Context) -> tuple[str, str | None]:
    """Its new address and, if it leads to another page, that page's URL."""
    url = absolute(context.base, reference)
    if url is None:
        return (reference if reference.startswith("#") else INERT_LINK), None
    if anchor := context.anchor(url):
        return anchor, None
    if is_web(url):
        return context.addresses.link(url), page_url(url)
    return (url if url.startswith(("mailto:", "tel:")) else INERT_LINK), None


def _reference(tag: str, reference: str, attributes: Attributes, context: Context) -> str:
    """An `href` that is not a link's: a style sheet, an SVG reference, or one that only a script would use."""
    if tag != "link":
        return context.component(reference, Kind.IMAGE, needed=tag in ("image", "use", "feimage"))
    relations = attributes.get("rel", "").lower().split()
    if "stylesheet" not in relations:
        return ""
    return context.component(
        reference, Kind.STYLE, needed="alternate" not in relations and "disabled" not in attributes
    )


def _disarm_link_element(attributes: Attributes) -> None:
    """Of all relations only style sheets show; the others are hints that open connections."""
    relations = attributes.pop("rel", "").lower().split()
    if "stylesheet" in relations:
        attributes["rel"] = "alternate stylesheet" if "alternate" in relations else "stylesheet"


def srcset_candidates(srcset: str) -> list[tuple[str, str]]:
    """Each reference, with its descriptor."""
    return _CANDIDATE.findall(srcset.rstrip(", \t\n\r\f"))


def _choose_image(attributes: Attributes, original: Attributes, context: Context) -> None:
    """Offer only the candidates that were loaded, whatever the viewer's pixel ratio and width."""
    candidates = srcset_candidates(original["srcset"])
    if loaded := [candidate for candidate in candidates if context.was_loaded(candidate[0])]:
        candidates = loaded
        attributes.pop("media", None)
        attributes.pop("src", None)
    elif "src" not in original or context.was_loaded(original["src"]):
        candidates = [candidate for candidate in candidates if candidate[0].startswith("data:")]
    attributes["srcset"] = ", ".join(
        f"{context.component(reference, Kind.IMAGE, needed=False)} {descriptor.strip()}".strip()
        for reference, descriptor in candidates
    )
