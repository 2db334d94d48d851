"""An item read as phrases between punctuation: names, a venue, and prose, of which the first is taken as its title."""

import enum
import unicodedata
from collections import Counter
from dataclasses import dataclass

import regex

from revoir.consistency.quantities import quantities
from revoir.consistency.tokens import plain

YEAR = regex.compile(r"(?<![\d–-])(?:19|20)\d\d(?!\d|[–-]+\d{3})")
PART = regex.compile(
    r"\b(?:part|pt|teil|partie|chapter|episode|phase)\b\.? ?(\d+|[ivx]+|[a-e]|one|two|three|four|five)\b"
    r"|その ?([\d一二三四五])|第 ?([\d一二三四五]+) ?[報部章]|(前編|後編)|\(([ivx]+)\)|(?<=\w\w[,:]? )(ii|iii|iv)\b"
    r"|(?<=(?-i:[\p{Ll}\p{Han}\p{Katakana}]) ?)\((\d)\)",
    regex.IGNORECASE,
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_DAY = r"(?P<day>\d\d?)(?!\d)"
_DATE = regex.compile(
    rf"\b{_DAY}(?:st|nd|rd|th|\.)? {_MONTH}|\b{_MONTH} {_DAY}|(?P<month>\d\d?)月 ?{_DAY}日"
    rf"|\b\d{{4}}[-/.](?P<month>\d\d?)[-/.]{_DAY}|\b{_DAY}\. ?(?P<month>\d\d?)\. ?\d{{4}}\b",
    regex.IGNORECASE,
)
_NAMED_MONTH = regex.compile(rf"\b{_MONTH}", regex.IGNORECASE)
_NO = regex.compile(r"\bno \p{L}{2}", regex.IGNORECASE)  # Not the one of `No 3`.
_SLASHED_DATE = regex.compile(r"\b(\d\d?)/(\d\d?)/\d{4}\b")
_NUMERALS = {
    name: str(number)
    for names in ("i ii iii iv v vi vii viii ix x", "one two three four five", "一 二 三 四 五")
    for number, name in enumerate(names.split(), 1)
}
_BREAK = regex.compile(
    r"""((?:[,;:!?()\[\]"“”„«»「」『』【】、。|/\n—―]"""
    r"""|(?<!\d)\.|\.(?!\d)|\s[-–]+\s|(?<!\w)['‘’]|['’](?!\w))+)"""
)
_WORD = regex.compile(
    r"\p{Han}+|[\p{Katakana}ー]+|\p{Hiragana}+|\d+(?:\.\d+)*"
    r"|[[\p{L}\p{M}]--[\p{Han}\p{Katakana}\p{Hiragana}]]+[*+#]*",
    regex.V1,
)
_VENUE = regex.compile(
    r"^In [A-Z]{2}|\b(?:Proc|[Pp]roceedings|Conf|Conference|Journal|Trans|Transactions o[nf]"
    r"|Workshop|Symp|Symposium|Congress"
    r"|Letters|Annals|Bulletin|Press|Lecture Notes|Advances in Neural|Annual Meeting|Technical Report|ACM|IEEE|arXiv)\b"
    r"|\b(?:conference|workshop|symposium) on\b|\bjournal of\b"
    r"|論文誌|論文集|学会|研究会|研究報告|大会|会議|シンポジウム|ワークショップ|フォーラム|予稿集|紀要|学报"
)
_ASIAN = regex.compile(r"[\p{Han}\p{Katakana}\p{Hiragana}]")
_ASIAN_NAMES = regex.compile(r"(?:[\p{Han}\p{Hiragana}]{1,5}(?:[ ・]+|$))+")
_NAME_JOINT = regex.compile(r"\b(?:and|und|et|with|by)\b|[&・]")
# The hyphen of `on-line`, whose `on` is no filler, and the endings of ordinals.
_NOISE = regex.compile(r"(?<=\b[Oo]n)-(?=[Ll]ine)|(?<=\d)(?:st|nd|rd|th)\b")
_STATUS = regex.compile(r"\b(?:to appear|in press|forthcoming)\b|掲載予定|印刷中", regex.IGNORECASE)
_QUOTES = ('"', "“", "„", "«", "「", "『", "‘")
_PARTICLES = ("van", "von", "de", "der", "den", "da", "di", "la", "le", "del")
_LONGEST_NAME = 3

# Words that one citation style has and another lacks.
FILLER = frozenset(
    """the an and of in on for et al und with by pp page pages vol volume no number issue eds ed editors doi pdf bibtex
    slides jan january feb february mar march apr april may jun june jul july aug august sep sept september
    oct october nov november dec december proc proceedings 年 月 日 巻 号 頁 第 他 ほか ら""".split()  # noqa: SIM905
)


class Kind(enum.Enum):
    NAME = enum.auto()  # A few capitalised words: people, a place, or a very short title.
    VENUE = enum.auto()
    PROSE = enum.auto()


@dataclass(frozen=True, slots=True)
class Phrase:
    words: tuple[str, ...]
    kind: Kind
    quoted: bool
    shortened: bool  # A full stop follows, so the last word may be an abbreviation.


@dataclass(frozen=True, slots=True)
class Reading:
    phrases: tuple[Phrase, ...]
    title: Phrase | None
    words: frozenset[str]
    letters: str
    abbreviations: frozenset[str]
    acronyms: frozenset[str]
    years: frozenset[str]
    months: frozenset[int]
    days: frozenset[tuple[int, int]]
    numbers: Counter[str]
    quantities: frozenset[tuple[str, str]]
    parts: frozenset[str]
    says_no: bool


def read(text: str) -> Reading:
    text = unicodedata.normalize("NFKC", text)
    phrases = _phrases(_NOISE.sub("", _STATUS.sub(",", PART.sub(",", text))))
    words = [word for phrase in phrases for word in phrase.words]
    titles = [phrase for phrase in phrases if phrase.kind is Kind.PROSE and len("".join(phrase.words)) > 5]
    parts = [next(filter(None, groups)).lower() for groups in PART.findall(text)]
    return Reading(
        phrases=tuple(phrases),
        title=max(titles, key=lambda phrase: (phrase.quoted, len(phrase.words) > 1), default=None),
        words=frozenset(words),
        letters="".join(words),
        abbreviations=frozenset(phrase.words[-1] for phrase in phrases if phrase.shortened),
        acronyms=frozenset(map(plain, regex.findall(r"\p{Lu}{3,}", text))),
        years=frozenset(YEAR.findall(text)),
        months=frozenset(map(_month, _NAMED_MONTH.findall(text))),
        days=_days(text),
        numbers=Counter(word for word in words if word[0].isdigit()),
        quantities=quantities(text),
        parts=frozenset(_NUMERALS.get(part, part) for part in parts),
        says_no=_NO.search(text) is not None,
    )


def _days(text: str) -> frozenset[tuple[int, int]]:
    """Months and days. With slashes, either may come first."""
    slashed = [(int(one), int(other)) for one, other in _SLASHED_DATE.findall(text)]
    named = [(_month(found["month"]), int(found["day"])) for found in _DATE.finditer(text)]
    return frozenset([*named, *slashed, *((other, one) for one, other in slashed)])


def _month(text: str) -> int:
    return int(text) if text.isdigit() else _MONTHS.index(plain(text)) + 1


def _phrases(text: str) -> list[Phrase]:
    pieces = ["", *_BREAK.split(text), ""]
    phrases: list[Phrase] = []
    for before, piece, after in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
        spelled = [word for word in _WORD.findall(piece) if plain(word) not in FILLER]
        if words := tuple(filter(None, (plain(word).rstrip("ー") for word in spelled))):
            quoted = before.endswith(_QUOTES) and not piece.startswith(" ")
            kind = Kind.PROSE if quoted else _kind(piece.strip())
            is_subtitle = before.strip() in (":", "-", "–", "—") and phrases and phrases[-1].kind is Kind.PROSE
            if is_subtitle and kind is Kind.NAME and min(map(len, words)) > 1:
                kind = Kind.PROSE
            phrases.append(Phrase(words, kind, quoted, after.startswith(".")))
    return phrases


def _kind(piece: str) -> Kind:
    if _VENUE.search(piece):
        return Kind.VENUE
    if _ASIAN.search(piece):
        is_name = _ASIAN_NAMES.fullmatch(piece) or len(_ASIAN.findall(piece)) <= _LONGEST_NAME
        return Kind.NAME if is_name else Kind.PROSE
    for name in _NAME_JOINT.split(piece):
        words = [word for word in name.split() if word[0].isalpha() and len(word) > 1 and word not in _PARTICLES]
        if any(word.islower() and plain(word).strip("0123456789") not in FILLER for word in words):
            return Kind.PROSE
        if len([word for word in words if plain(word) not in FILLER or word in ("for", "on", "of")]) > _LONGEST_NAME:
            return Kind.PROSE
    return Kind.NAME
