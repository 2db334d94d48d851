"""Items' text as tokens, in which case, accents, width, spacing and punctuation make no difference."""

import functools
import unicodedata

import regex

# Scripts without spaces give one token a character. A sign may be all that tells `C` from `C++`.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ーｰ"
MINUS = r"(?<![^\s(])(?<!\d )[-−](?=\d)"  # Not the dash of a range.
_TOKEN = regex.compile(
    rf"[{UNSPACED}][\p{{M}}ﾞﾟ]*"
    rf"|[[\p{{L}}\p{{N}}\p{{M}}\xad]--[{UNSPACED}]]+[*+#＊＋＃]*|[<>=\p{{Sc}}]"
    rf"|{MINUS}|(?<=(?<![\d/])\d)/(?=\d(?![\d/]))",  # The slash of a fraction, not of a date.
    regex.V1,
)
_ACCENT = regex.compile("[\u0300-\u036f\xad]")
_STROKED = str.maketrans({"−": "-", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_DIGITS_MEET = regex.compile(r"(?<!\d) | (?!\d)")


@functools.lru_cache(maxsize=65536)
def plain(word: str) -> str:
    if word.isascii():
        return word.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", word).casefold()).translate(_STROKED)
    return unicodedata.normalize("NFC", bare)


def token_texts(text: str) -> list[str]:
    return list(map(plain, _TOKEN.findall(text)))


def normal_form(text: str) -> str:
    """Equal for two spellings of the same words. Numbers stay apart, since 3.11 is not 31.1."""
    return str(_DIGITS_MEET.sub("", " ".join(token_texts(text)))) or text
