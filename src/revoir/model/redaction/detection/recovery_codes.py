"""Recovery codes. One alone looks like any short id, so they are known as a list of one shape after their name."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise

from revoir.model.redaction.detection.findings import SecretKind, SecretSpan
from revoir.model.redaction.detection.randomness import is_random
from revoir.model.redaction.stand_ins import PASSWORD_STAND_IN

NAME = (
    r"(?i:(?:recovery|backup|scratch|emergency|rescue|one[ _-]?time|single[ _-]?use|2fa|mfa)[ _-]?"
    r"(?:(?:verification|security|access|login)[ _-]?)?(?:codes?|keys|tokens)|recovery[ _-]?key|static[ _-]?tokens"
    # A letter with an accent has many spellings.
    r"|codes de (?:secours|sauvegarde|r[^\s<>]{1,8}cup[^\s<>]{1,8}ration)"
    r"|(?:wiederherstellungs|sicherungs|notfall|ersatz)-?codes"
    r"|digos de (?:recupera|respaldo|reserva|emergencia)"
    r"|(?:リカバリ(?:ー)?|バックアップ|回復|復旧|復元)(?: |用)?コード)"
)
_NAMED_ADDRESS = re.compile(NAME)
_NAME_AGAIN = re.compile(NAME.encode())
_FEWEST = 4
_MOST_WORDS_BEFORE_ONE = 40
_MOST_WORDS_BEFORE = 150

# All that is no text of the page: tags but for a field's value, escapes, and the keys and constants of JSON.
_NO_TEXT = re.compile(
    rb'<input\b[^<>]*? value="|(?<=")[^<>"]*+(?:"[^<>"]*+"[^<>"]*+){0,9}(?<![\w:,])/?>|<[^<>]*+>|&(?!nbsp;\d)#?\w{2,8};'
    rb'|\\{1,4}(?:u00(?!a0\d)[0-9a-fA-F]{2}|[nrt])|\b\w++\\{0,3}"(?=\s*:)|\b(?i:true|false|null|(?:un)?used|copy|codes?)\b'
)
_ESCAPE = re.compile(rb"%[0-9A-Fa-f]{2}|\\{1,4}[nrt]")
_CODE = re.compile(
    rb"(?<![\w./#-])(?!0x[0-9A-F]{8}\b)"
    rb"(?:[A-Za-z0-9]{3,8}(?:-[A-Za-z0-9]{3,8}){1,7}|\d{3,5}(?:(?: |\xc2\xa0|&nbsp;|\\u00a0)\d{3,5}){1,15}"
    rb"|[A-Za-z0-9]{6,40}"
    rb"|(?:[a-z0-9]{4}|[A-Z0-9]{4})(?: [A-Za-z0-9]{4}\b){1,7})(?![\w/-]|\.\w)"
)
_YEARS_OR_DATE = re.compile(r"(?:19|20)\d\d(?:(?:19|20)\d\d|[01]\d[0-3]\d)")
_VALUE_OF_KEY = re.compile(rb'\\*"\s*+:\s*+(?:\[[^\]]*+|\w++)')
_LONG_CODE = re.compile(rb"(?:[A-Z0-9]{4,6}[ -]){4,}[A-Z0-9]{4,6}")
_SYMBOL = re.compile(rb"[A-Za-z0-9]")
_WORD = re.compile(rb"[A-Za-z]{2,}")


def are_named_by(url: str) -> bool:
    """As in `/settings/recovery-codes.txt`, whose content may be nothing but the codes."""
    return bool(_NAMED_ADDRESS.search(url.partition("?")[0]))


def is_only_mentioned(data: bytes, start: int, end: int) -> bool:
    """Whether the name comes again before any code, so that the list can be read from there."""
    if not (again := _NAME_AGAIN.search(data, start, end)):
        return False
    text = _NO_TEXT.sub(_blanked, data[start : again.start()])
    return not (_CODE.match(text.lstrip(b'"\n ')) or any(map(_is_drawn, _CODE.finditer(text))))


def codes_from(data: bytes, start: int, end: int) -> Iterator[SecretSpan]:
    """The first list that soon follows `start`, where its name ends."""
    if value := _VALUE_OF_KEY.match(data, start, end):
        end = value.end()
    text = _NO_TEXT.sub(_blanked, data[start:end])
    lists: dict[bytes, list[list[re.Match[bytes]]]] = {}
    for code in _CODE.finditer(text):
        alike = lists.setdefault(_SYMBOL.sub(b"x", code[0]), [])
        if alike and _is_next_in_list(alike[-1], code):
            alike[-1].append(code)
        else:
            alike.append([code])
    for codes in sorted((codes for alike in lists.values() for codes in alike), key=lambda codes: codes[0].start()):
        codes = _without_words_around(codes)
        if not codes or 2 * sum(map(_is_drawn, codes)) <= len(codes):
            continue
        lead = text[: codes[0].start()]
        if (words := len(_WORD.findall(lead))) > _MOST_WORDS_BEFORE or PASSWORD_STAND_IN.encode() in lead:
            return
        is_value = not words and b":" in lead[:4]
        is_long = words <= _MOST_WORDS_BEFORE_ONE and _LONG_CODE.fullmatch(codes[0][0])
        if is_value or is_long or len({code[0] for code in codes}) >= _FEWEST:
            listed = {code[0] for code in codes}
            # A page has them again for its Copy and Download buttons.
            again = _CODE.finditer(_ESCAPE.sub(_blanked, data[start:end]))
            for code in chain(codes, (code for code in again if code[0] in listed)):
                yield SecretSpan(start + code.start(), start + code.end(), SecretKind.RECOVERY_CODE, code[0].decode())
            return


def _is_next_in_list(codes: list[re.Match[bytes]], code: re.Match[bytes]) -> bool:
    """Between the items of a list there are no words, or always the same few."""
    words = _WORD.findall(code.string, codes[-1].end(), code.start())
    if not words or len(codes) == 1:
        return len(words) <= 2
    return words == _WORD.findall(code.string, codes[0].end(), codes[1].start())


def _blanked(found: re.Match[bytes]) -> bytes:
    return b"\n" * len(found[0])


def _is_drawn(code: re.Match[bytes]) -> bool:
    symbols = b"".join(_SYMBOL.findall(code[0])).decode()
    if symbols.isdigit():
        return len(set(symbols)) > 2 and not _YEARS_OR_DATE.fullmatch(symbols)
    return is_random(symbols, 6) and not (symbols.isalpha() and all(map(_is_word, re.split(rb"[ -]", code[0]))))


def _is_word(part: bytes) -> bool:
    return not is_random(part.decode(), 3)


def _without_words_around(codes: list[re.Match[bytes]]) -> list[re.Match[bytes]]:
    """`Download` is as long as a code. A code that happens to read like a word stands in line with the others."""
    gaps = [after.start() - before.end() for before, after in pairwise(codes)]
    usual = Counter(gaps).most_common(1)[0][0] if gaps else None
    first, last = 0, len(codes) - 1
    while first < last and codes[first][0].isalpha() and not _is_drawn(codes[first]) and gaps[first] != usual:
        first += 1
    while first < last and codes[last][0].isalpha() and not _is_drawn(codes[last]) and gaps[last - 1] != usual:
        last -= 1
    return [code for code in codes[first : last + 1] if _is_drawn(code) or not code[0].istitle()]
