"""The files of fonts that scripts made. A browser tells a face's name but not its source, so that is looked for."""

import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from revoir.archive.archive import Archive
from revoir.model import limits
from revoir.model.errors import DamageError
from revoir.model.stored import StoredExchange, StoredVisit
from revoir.model.values import Kind
from revoir.replay.rewrite.context import Face

_FONT_FILE = re.compile(r"\.(?:woff2?|[ot]tf)$", re.IGNORECASE)
_FONT_FACE = re.compile(r"@font-face\s*+\{([^}]*+)", re.IGNORECASE)
_FAMILY = re.compile(r"""font-family\s*+:\s*+["']?([^"';]*+)""", re.IGNORECASE)
_WEIGHTS = {"thin": 100, "extralight": 200, "light": 300, "normal": 400, "medium": 500, "semibold": 600, "bold": 700}
_WEIGHTS |= {"extrabold": 800, "black": 900}
_WEIGHT = re.compile(rf"{'|'.join(_WEIGHTS)}|(?<![0-9a-z])[1-9]00(?![0-9])")


@dataclass(frozen=True, slots=True)
class ScriptFonts:
    archive: Archive
    visit: StoredVisit

    def __call__(self, faces: list[Face], html: str) -> list[tuple[Face, str | None]]:
        """Each face that no style sheet declares, with its URL if only one of the visit's files can be it."""
        exchanges = [one.exchange for one in self.archive.visits.components(self.visit.id) if one.exchange.is_usable]
        sheets = [self._text(exchange) for exchange in exchanges if exchange.kind is Kind.STYLE]
        rules = ";".join(rule for css in (*sheets, html) for rule in _FONT_FACE.findall(css))
        declared = {family.strip() for family in _FAMILY.findall(rules)}
        made = [face for face in faces if face["font-family"] not in declared]
        files = {one.url for one in exchanges if _is_font(one) and one.url.rpartition("/")[2] not in rules}
        if len(made) == len(files) == 1:
            return [(made[0], files.pop())]
        named = [(face, [url for url in files if _is_named_for(url, face)]) for face in made]
        return [(face, urls[0] if len(urls) == 1 else None) for face, urls in named]

    def _text(self, exchange: StoredExchange) -> str:
        with suppress(DamageError):  # It is listed as a gap when the page asks for it.
            if exchange.body and exchange.body.size <= limits.PARSED_BYTES:
                return self.archive.bodies.read(exchange.body.id).decode(errors="replace")
        return ""


def _is_font(exchange: StoredExchange) -> bool:
    return exchange.kind is Kind.FONT or "font" in exchange.media_type or bool(_FONT_FILE.search(exchange.url))


def _is_named_for(url: str, face: Face) -> bool:
    """As in `fonts/OpenSans-BoldItalic.woff2`."""
    path = unquote(urlsplit(url).path).lower()
    name, weight = path.rpartition("/")[2], _weight(face["font-weight"])
    is_slanted = "italic" in name or "oblique" in name
    if _letters(face["font-family"]) not in _letters(path) or is_slanted != (face["font-style"] != "normal"):
        return False
    return " " in face["font-weight"] or _weight(name) == weight  # A range of weights is in one file.


def _weight(text: str) -> int:
    found = _WEIGHT.search(re.sub(r"(?<=semi)\W|(?<=extra)\W", "", text))
    return (_WEIGHTS.get(found[0]) or int(found[0])) if found else _WEIGHTS["normal"]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))
