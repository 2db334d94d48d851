"""What counts as a word when two texts are compared."""

import re

import regex

from revoir.model.markup.text_digest import shown_texts

# Scripts without spaces go by the character. Katakana spells one loan word at a time, so its runs stay whole.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"\d+(?:[.,:]\d+)+|[\p{{Katakana}}ー]+|[\w--[{_UNSPACED}]]+"
TOKENS = regex.compile(rf"{_WORD}|\n|[^\S\n]+|.\p{{M}}*", regex.V1 | regex.DOTALL)
_WORDS = regex.compile(rf"{_WORD}|[{_UNSPACED}]", regex.V1)
_NOSCRIPT = re.compile(rb"<noscript\b.*?(?:</noscript>|\Z)", re.DOTALL | re.IGNORECASE)
_NEVER_DRAWN = "[hidden], [v-cloak], [x-cloak], [ng-cloak]"


def words(text: str) -> list[str]:
    return list(_WORDS.findall(text))


def shown_words(html: bytes, *left_out: str) -> set[str]:
    """Those of `shown_texts`, with their case folded."""
    return {word for text in shown_texts(html, *left_out) for word in words(text.casefold())}


def source_words(html: bytes) -> set[str]:
    """Those that a source shows in a browser that runs scripts, before they have changed it."""
    return shown_words(_NOSCRIPT.sub(b"", html), _NEVER_DRAWN)
