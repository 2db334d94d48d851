"""From text to the terms that the search index holds. Pages and queries go through the same steps.

Scripts written without spaces are indexed as overlapping pairs of characters, then the last one alone: 東京都 gives
東京 京都 都. A word of any length is then a phrase of pairs, and one character is a prefix.
"""

import re
import unicodedata
from itertools import chain

UNSPACED = (
    "\u0e01-\u0eff\u1000-\u1049\u1780-\u17d3"  # Thai, Lao, Burmese, Khmer
    "\u3005-\u3007\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff"
)
# The vowel signs of Indic scripts are not letters to `\w`.
LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])"
_WORD = re.compile(f"[{UNSPACED}]+|{LETTER}+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
# Accents, Hebrew and Arabic vowel points, soft hyphens, joiners and variation selectors. Kana keep their voicing.
_IGNORED = re.compile(
    "[\xad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff"
    "\U000e0100-\U000e01ef]"
)
_SPELLED_OUT = {"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ħ": "h", "ı": "i"}
_UNDECOMPOSED = re.compile(f"[{''.join(_SPELLED_OUT)}]")
_SIGNS = re.compile("[™℠]")  # They would decompose into letters of the word before them.
_SIGNS_AS_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
WORD_CHARACTERS = 64


def folded(text: str) -> str:
    """Without case, accents, ligatures or width."""
    if text.isascii():
        return text.lower()
    plain = _IGNORED.sub("", unicodedata.normalize("NFKD", _SIGNS.sub(" ", text)).casefold())
    return unicodedata.normalize("NFC", _UNDECOMPOSED.sub(lambda letter: _SPELLED_OUT[letter[0]], plain))


def words_of(text: str) -> list[str]:
    """Folded. A run of an unspaced script counts as one word."""
    return _WORD.findall(folded(text))


def is_unspaced(word: str) -> bool:
    return _IS_UNSPACED.match(word) is not None


def terms_of(word: str) -> list[str]:
    if is_unspaced(word):
        return [word[start : start + 2] for start in range(len(word))]
    return [word[:WORD_CHARACTERS]]


def index_terms(text: str) -> str:
    """The terms of all its words. Most are plain ASCII, and are split off without a regular expression."""
    pieces = folded(text).encode(errors="replace").translate(_SIGNS_AS_SPACES).decode().split()
    terms = [
        piece[:WORD_CHARACTERS] if piece.isascii() else " ".join(chain(*map(terms_of, _WORD.findall(piece))))
        for piece in pieces
    ]
    return " ".join(filter(None, terms))
