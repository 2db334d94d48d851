"""Brings a text to one width and one kind of digits, and finds its words."""

import unicodedata
from collections.abc import Iterator

import regex

from revoir.consistency.matching.reading.figures.patterns import TAKEN
from revoir.consistency.matching.reading.terms import WORD, Term
from revoir.consistency.matching.reading.vocabulary import SENSES, Sense, any_of
from revoir.consistency.tokens import UNSPACED, plain

_UNSPACED = regex.compile(f"[{UNSPACED}]")
_DROPPED = "\u200b"
_IGNORED = regex.compile(
    r"^(?:\[\w{1,4}\]|\d{1,3}[.)]) (?=\p{Lu}|\p{Lo})"  # Its number in a list
    r"|[™®©]|\.prototype(?=\.)"
    r"|(?<=[\p{Katakana}ー]{2}[ァィタダサザカガバパラヤャナマア])ー"  # サーバー is サーバ.
    r"|(?<=\p{Han}\s?\p{Hiragana}*)[(（][\p{Hiragana}\s・]{5,}[)）]"  # How a name is read
)
_COMMA = regex.compile(r"，(?!\d{3}(?!\d))")
_SAME_SIGNS = str.maketrans({_DROPPED: "", "‐": "-", "ヶ": "ケ", "髙": "高", "﨑": "崎"})
_KANJI = r"(?<!\d)[〇一二三四五六七八九十百千][〇一二三四五六七八九十百千万]{0,11}"
_COUNTER = "丁目|[円年階巻号番月日時分秒個本枚名人回泊歳合袋箱組限束杯冊台点畳食条段級周]|文字"
_CLUSTER = regex.compile(rf"(?P<number>(?<=第|その|単){_KANJI}|{_KANJI}(?={_COUNTER}))|\X")
_KANJI_DIGITS = str.maketrans("〇一二三四五六七八九", "0123456789")
_KANJI_POWERS = {"万": 10_000, "千": 1000, "百": 100, "十": 10}

_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{UNSPACED}0-9]]"
_PHRASE = any_of(word for word in SENSES if " " in word).replace(r"\ ", r"(?:\. ?|[ /'’-])")
_PARTICLES = tuple("のにはをがでとら")
_HIRAGANA_WORD = any_of(word for word in SENSES if regex.fullmatch(r"\p{Hiragana}{2,}", word))
_WORD = regex.compile(
    rf"(?<!{_LETTER})(?i:{_PHRASE}|n°)(?:(?<=°)|(?!{_LETTER}))"
    rf"|{any_of(word for word in SENSES if _UNSPACED.match(word) and word not in _PARTICLES)}"
    rf"|(?P<ending>(?<=[\p{{Han}}{TAKEN}])(?:(?!{_HIRAGANA_WORD})\p{{Hiragana}}){{1,3}})|[{UNSPACED}]\p{{M}}*"
    r"|(?P<letters>\b[a-zA-Z](?:[/&][a-zA-Z])+\b)"
    rf"|(?:O['’](?=\p{{Lu}}))?{_LETTER}+(?:(?:\+\+?|#|(?<=\b[a-z]+)\*(?! \w))(?![\w{TAKEN}]))?"
    rf"|(?<={TAKEN})\+(?!\w)|(?<=\w)\[\]|[<>!]=|[≤≥≠]|(?<![-=\w])[<>](?= ?{TAKEN}++(?!>))|[&✓✔✗✘★☆×△☎]|○(?!\w)",
    regex.V1,
)
_JOINT = regex.compile(r"(?<=.)[ ./'’-]+")
_BRITISH = regex.compile(r"(?<=\w{3})(?:is(?=e[ds]?$|ation|ing)|our)")
_TO_KATAKANA = {code: code + 0x60 for code in range(0x3041, 0x3097)}
_ROMAN = {"i": "1", "v": "5", "x": "10"}  # Those of one letter, which may be initials too.


def normalised(text: str) -> tuple[str, list[int] | None]:
    """Also, if any moved, the place in the text of each character and of the end."""
    text = _IGNORED.sub(lambda found: _DROPPED * len(found[0]), text.replace(TAKEN, " "))
    if text.isascii():
        return text, None
    parts, places = [], []
    for found in _CLUSTER.finditer(_COMMA.sub("、", text)):
        part = unicodedata.normalize("NFKC", found[0]).translate(_SAME_SIGNS)
        part = f" {part}" if "⁄" in part else part  # 5½ is not 51/2.
        if found["number"] or part.isdecimal():
            part = str(_number(part))
        parts.append(part)
        places += [found.start()] * len(part)
    return "".join(parts), [*places, len(text)]


def _number(numeral: str) -> int:
    for sign, power in _KANJI_POWERS.items():
        high, found, low = numeral.partition(sign)
        if found:
            return (_number(high) or 1) * power + _number(low)
    return int(numeral.translate(_KANJI_DIGITS) or 0)


def words(text: str) -> Iterator[Term]:
    """Those of a text whose figures are taken."""
    for found in _WORD.finditer(text):
        spelled = _JOINT.sub(" ", plain(found[0]))
        sense = SENSES.get("x" if spelled == "×" and text[found.end() : found.end() + 2].strip() else spelled, Sense())
        key = spelled.replace(" ", "").replace("&", "" if found["letters"] else "&").translate(_TO_KATAKANA)
        also = {
            *sense.synonyms,
            _BRITISH.sub(lambda ending: "iz" if ending[0] == "is" else "or", key),
            _ROMAN.get(key, key),
        }
        classes = sense.classes
        if found["ending"] and not classes:  # A particle or a verb's end, which may be spelled with fewer letters.
            classes, also = frozenset(["ending"]), {key[start:] for start in range(len(key))}
        yield Term(found.span(), WORD, key or found[0], frozenset(also), classes, _UNSPACED.match(spelled) is not None)
