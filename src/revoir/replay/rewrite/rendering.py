"""What the rewriter does only for the marks in a rendering."""

import mimetypes
from collections.abc import Iterable
from pathlib import PurePosixPath

import msgspec
from tinycss2.serializer import serialize_string_value

from revoir.replay.rewrite.context import Context, Face
from revoir.replay.rewrite.elements import Attributes

_LACKS = "data-revoir-lacks-"


def lacking(root: Attributes) -> set[str]:
    """The kinds of thing that the serialiser saw and could not keep."""
    return {name.removeprefix(_LACKS) for name in root if name.startswith(_LACKS)}


def font_rules(root: Attributes, html: str, context: Context) -> str:
    """CSS, not yet rewritten, for the fonts that scripts made."""
    if "data-revoir-fonts" not in root or not context.find_fonts:
        return ""
    try:
        faces = msgspec.json.decode(root["data-revoir-fonts"], type=list[Face])
    except msgspec.DecodeError:  # Any site can write that attribute into its source.
        return ""
    rules = []
    for face, url in context.find_fonts(faces, html):
        if url:
            values = {**face, "font-family": _string(face["font-family"]), "src": f"url({_string(url)})"}
            rules.append("@font-face{" + ";".join(f"{name}:{value}" for name, value in values.items()) + "}")
        else:
            context.lacks.add("font")
    return "".join(rules)


def by_file_name(urls: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for url in urls:
        found.setdefault(url.rpartition("/")[2], []).append(url)
    return found


def restore_meaning(tag: str, attributes: Attributes, original: Attributes, context: Context) -> None:
    """For what would mean something else at another address, or to another reader."""
    if tag in ("object", "embed") and "type" not in original and "data-revoir-url" not in original:
        # A browser goes by the extension to choose between a picture and a frame.
        named = mimetypes.types_map.get(
            PurePosixPath(original.get("data") or original.get("src") or "").suffix.lower(), ""
        )
        if named.startswith("image/") and named != "image/svg+xml":
            attributes["type"] = named
    elif tag == "meta" and context.scheme and original.get("name") == "color-scheme":
        offered = original.get("content", "")
        attributes["content"] = context.scheme if context.scheme in offered.split() else offered


def _string(text: str) -> str:
    return f'"{serialize_string_value(text)}"'
