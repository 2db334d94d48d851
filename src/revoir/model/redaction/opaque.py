"""Taking out whatever could be a token, under any name. For storage, where applications keep theirs."""

import json
import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from revoir.model.redaction.detection.names import CHOSEN_BY_PERSON, Meaning, meaning_of
from revoir.model.redaction.detection.randomness import LONG, is_random
from revoir.model.redaction.stand_ins import PASSWORD_STAND_IN, REDACTED

_SHORTEST = 12
_TOKEN = rf"[\w+/.~%-]{{{_SHORTEST},}}+=*+"
_ANYWHERE = re.compile(_TOKEN, re.ASCII)
# The names in a script or a style sheet must stay. There a token is a whole string, or a long word by itself.
_SCRIPT = re.compile(r"\bfunction ?[\w$]{0,64}\([\w$, ]{0,200}\) ?\{|\) ?=> ?\{|\w ?\{[a-z-]{3,40}:[^;{}]{1,99};")
_IN_SCRIPT = re.compile(rf"""(?<=["'`])(?!\+){_TOKEN}(?=["'`\\])|(?<=\s)[\w/+-]{{24,}}+=*+(?![^\s"'`\\])""", re.ASCII)
_NO_NAME = re.compile(r"\d|[A-Za-z]{20}")
_RUN_TOGETHER = re.compile(r"[a-z]{20,}")
# Each letter with those that mostly follow it in English. Two letters that are drawn at random fit four times in ten.
_FOLLOWERS = """a:bcdfgiklmnprstuvxy b:aceijlorsuy c:acehiklortu d:adeilorsu e:abcdefgilmnpqrstvwxy f:aefilortu
    g:aehilnorsu h:aeiort i:abcdefgklmnoprstvxz j:e k:eis l:adefilopstuy m:abeimopsu n:acdefgiklnopstuvy
    o:abcdefgiklmnoprstuvw p:aeiloprstuy q:u r:acdefgiklmnorstuwy s:acehilopstuy t:acdefhiloprstuwy
    u:abcdefgilmnprst v:aei w:aehinors x:aceipt y:ipst z:e"""
_USUAL_PAIRS = frozenset(entry[0] + letter for entry in _FOLLOWERS.split() for letter in entry[2:])
_PIECE_OF_NAME = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_STAND_IN = re.compile(rf"{REDACTED}-(?:password|[0-9a-f]{{16}}(?:\.[\w-]++\.{REDACTED})?)")
_PUNCTUATED = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[!-~]{8,64}")
_KEY_BYTES = 16
_LONGEST_ORDINARY_NUMBER = 10**15  # A time in milliseconds has 13 digits.
_SWITCHES = ("", "true", "false", "null", "undefined", "0", "1")
_NEVER_ORDINARY = (Meaning.CREDENTIAL, Meaning.TOKEN)


def without_opaque(text: str, stand_in: Callable[[str], str], name: str = "") -> str:
    """JSON is searched at every depth, also JSON inside its strings. A text with nothing to take out is unchanged."""
    if text.lstrip().startswith(("{", "[", '"')):
        try:
            parsed = json.loads(text)
            cleaned = _cleaned(parsed, stand_in, name)
            return text if cleaned == parsed else json.dumps(cleaned, separators=(",", ":"))
        except RecursionError:
            return stand_in(text)
        except ValueError:
            pass
    if text not in _SWITCHES and not _STAND_IN.fullmatch(text):
        if (meaning := meaning_of(name)) in CHOSEN_BY_PERSON:
            return PASSWORD_STAND_IN
        if meaning in _NEVER_ORDINARY or (_PUNCTUATED.fullmatch(text) and is_random(text, 8)):
            return stand_in(text)
    if _SCRIPT.search(text):
        return _IN_SCRIPT.sub(lambda found: _word(stand_in, found) if _NO_NAME.search(found[0]) else found[0], text)
    return _ANYWHERE.sub(partial(_in_value, stand_in), text)


def without_opaque_in_key(key: str, stand_in: Callable[[str], str]) -> str:
    return _ANYWHERE.sub(partial(_word, stand_in), key)


def _in_value(stand_in: Callable[[str], str], found: re.Match[str]) -> str:
    """Random letters sometimes read as words that were run together, so only keys and scripts may have those."""
    return stand_in(found[0]) if _RUN_TOGETHER.fullmatch(found[0]) else _word(stand_in, found)


def _word(stand_in: Callable[[str], str], found: re.Match[str]) -> str:
    word = _STAND_IN.sub("", found[0])
    may_be_drawn = is_random(word, _SHORTEST) or (word.isalpha() and len(word) >= LONG)
    return stand_in(found[0]) if may_be_drawn and _holds_token(word) else found[0]


def _holds_token(word: str) -> bool:
    """Programs have names such as `headerSortUp` and `editsectiononrightclick`, which are words of no dictionary."""
    return not _reads_as_name(word) or any(
        is_random(part) and not _reads_as_name(part) for part in re.split(r"\W", word)
    )


def _reads_as_name(word: str) -> bool:
    pairs = [first + second for piece in _PIECE_OF_NAME.findall(word) for first, second in pairwise(piece.lower())]
    usual = sum(pair in _USUAL_PAIRS for pair in pairs)
    return usual >= max(0.85 * len(pairs), 0.55 * len(word)) and len(re.findall(r"\d+", word)) <= 1


def _cleaned(value: object, stand_in: Callable[[str], str], name: str) -> object:
    match value:
        case str():
            return without_opaque(value, stand_in, name)
        case dict() if _is_key(list(value.values())):
            return dict.fromkeys(value, 0)
        case dict():
            return {
                without_opaque_in_key(key, stand_in): _cleaned(inner, stand_in, key) for key, inner in value.items()
            }
        case list():
            return [0] * len(value) if _is_key(value) else [_cleaned(inner, stand_in, name) for inner in value]
        case int() if abs(value) >= _LONGEST_ORDINARY_NUMBER or (value > 1 and meaning_of(name) in CHOSEN_BY_PERSON):
            return 0
    return value


def _is_key(values: list[object]) -> bool:
    """The bytes of one, as a typed array gives them."""
    numbers = [value for value in values if isinstance(value, int) and 0 <= value < 256]
    is_spread = len(set(numbers)) > _KEY_BYTES // 2 and max(numbers) - min(numbers) > 128
    return len(numbers) == len(values) >= _KEY_BYTES and is_spread
