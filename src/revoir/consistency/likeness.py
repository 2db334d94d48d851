"""Whether two texts are the same item in different spellings.

How alike they look does not tell: two papers by one team at one venue share more than two styles of one citation do.
So this asks which words are left over, once initials, abbreviations, acronyms and slips are accounted for. One side
may say more than the other. They may not each say something else, and the title may not be changed or lengthened.
"""

from dataclasses import dataclass
from itertools import takewhile

from rapidfuzz.distance import OSA, LCSseq

from revoir.consistency.phrases import Kind, Phrase, Reading
from revoir.consistency.quantities import contradict

_SHORTEST_SLIP = 6
_FEWEST_WORDS_FOR_SLIPS = 4


@dataclass(frozen=True, slots=True)
class _Side:
    """One text, seen from the other."""

    reading: Reading
    spelling: dict[str, str]  # Its words that the other text has with a slip.
    left_over: dict[Phrase, list[str]]

    def has_left_over(self, *kinds: Kind) -> bool:
        return any(phrase.kind in kinds for phrase in self.left_over)

    @property
    def has_other_name(self) -> bool:
        """A whole name of several words, which may just as well be a short title."""
        return any(phrase.kind is Kind.NAME and len(words) > 1 for phrase, words in self.left_over.items())

    @property
    def opening(self) -> list[Phrase]:
        """What comes before the title."""
        return list(takewhile(lambda phrase: phrase is not self.reading.title, self.reading.phrases))

    @property
    def has_lengthened_phrase(self) -> bool:
        return any(
            phrase.kind is not Kind.VENUE and len(words) < sum(not word[0].isdigit() for word in phrase.words)
            for phrase, words in self.left_over.items()
        )


def is_variant(dependent: Reading, referenced: Reading) -> bool:
    if dependent.says_no != referenced.says_no or _numbers_differ(dependent, referenced):
        return False
    ours, theirs = _side(dependent, referenced), _side(referenced, dependent)
    our_title, their_title = _title_is_in(ours, theirs), _title_is_in(theirs, ours)
    if not (our_title or their_title):
        return _same_but_for_details(ours, theirs)
    if not dependent.years and not referenced.years and ours.has_left_over(Kind.PROSE):
        return False  # No citation, so nothing in it is a matter of style.
    if our_title and their_title:
        if _open_differently(ours, theirs):
            return False
        quoted = any(side.title and side.title.quoted for side in (dependent, referenced))
        if ours.has_left_over(Kind.PROSE) and theirs.has_left_over(Kind.PROSE):
            return quoted and not (ours.has_lengthened_phrase and theirs.has_lengthened_phrase)
        is_citation = dependent.years or referenced.years
        return bool(is_citation) or not (ours.left_over and theirs.left_over)
    found, other = (ours, theirs) if our_title else (theirs, ours)
    if other.reading.title is None:
        return not (found.has_left_over(Kind.PROSE) and other.has_other_name)
    return not (found.has_left_over(Kind.PROSE) or found.has_other_name or other.has_lengthened_phrase)


def _numbers_differ(one: Reading, other: Reading) -> bool:
    if one.parts != other.parts or contradict(one.quantities, other.quantities):
        return True
    if one.years and other.years and not one.years & other.years:
        return True
    if one.days and other.days and not one.days & other.days:
        return True
    # Citations differ in which of volume, number and pages they give. Elsewhere, another number is another fact.
    if (one.years or other.years) and one.title and _names_someone(one):
        return False
    if one.months and other.months and not one.months & other.months:
        return True
    return bool(one.numbers - other.numbers and other.numbers - one.numbers)


def _names_someone(reading: Reading) -> bool:
    """An author or a venue. A title and a date alone are no citation."""
    words = (word for phrase in reading.phrases if phrase.kind is not Kind.PROSE for word in phrase.words)
    return any(not word[0].isdigit() for word in words)


def _open_differently(ours: _Side, theirs: _Side) -> bool:
    """Then what they share may be no title at all: `Ann Lee, PhD student`. Names in two scripts cannot be compared."""
    scripts = [
        {word.isascii() for phrase in side.opening for word in side.left_over.get(phrase, ()) if len(word) > 1}
        for side in (ours, theirs)
    ]
    one, other = (
        {word for phrase in side.opening for word in phrase.words if "." in word} for side in (ours, theirs)
    )  # Numbers such as a version's.
    return bool(scripts[0] & scripts[1] or (one - other and other - one))


def _same_but_for_details(ours: _Side, theirs: _Side) -> bool:
    """With no title to go by, the dependent must have next to nothing left over."""
    if any(side.reading.title for side in (ours, theirs)):
        return False
    if (ours.left_over and theirs.left_over) or ours.has_lengthened_phrase or theirs.has_lengthened_phrase:
        return False
    shared = [word for word in ours.reading.words & theirs.reading.words if len(word) > 1 and not word[0].isdigit()]
    if ours.left_over:
        return len(shared) > 1 and not ours.has_other_name and not ours.has_left_over(Kind.PROSE)
    return bool(shared) and (bool(ours.reading.years) or ours.reading.numbers.keys() <= theirs.reading.numbers.keys())


def _title_is_in(side: _Side, other: _Side) -> bool:
    """In the same order, and not as a piece of a longer phrase."""
    if side.reading.title is None:
        return False
    title = "".join(side.spelling.get(word, word) for word in _without_article(side.reading.title.words))
    start = other.reading.letters.find(title)
    if start < 0:
        return False
    at = 0
    for phrase in other.reading.phrases:
        end = at + sum(map(len, phrase.words))
        if at < start + len(title) and end > start:
            letters = other.reading.letters
            before, after = letters[at:start], letters[start + len(title) : end]
            if any(rest not in ("", "a") and not _is_beside(rest, title, side.reading) for rest in (before, after)):
                return False
        at = end
    return True


def _is_beside(letters: str, title: str, reading: Reading) -> bool:
    """Whether what runs on from the title is also there, so that only punctuation is lacking."""
    return letters in reading.letters.replace(title, " ", 1) and (len(letters) > 2 or letters in reading.words)


def _without_article(words: tuple[str, ...]) -> tuple[str, ...]:
    return words[1:] if words[0] == "a" and len(words) > 1 else words


def _side(reading: Reading, other: Reading) -> _Side:
    absent = reading.words - other.words
    spare = other.words - reading.words
    spelling = {}
    if len(reading.words) >= _FEWEST_WORDS_FOR_SLIPS:
        spelling = {word: near for word in absent for near in sorted(spare) if _is_slip(word, near)}
    left_over = {}
    for phrase in reading.phrases:
        words = [word for word in phrase.words if word in absent and word not in spelling]
        words = [word for word in words if not _is_accounted_for(word, phrase, reading, other)]
        if words and not (
            phrase is not reading.title and any(_spells(name, phrase) for name in other.acronyms & spare)
        ):
            left_over[phrase] = words
    return _Side(reading, spelling, left_over)


def _is_slip(word: str, other: str) -> bool:
    """A plural, or one letter. Not at the start, where it tells `macro` from `micro`."""
    if word[:2] != other[:2] or not word.isalpha() or not word.isascii():
        return False
    if len(word) > 2 and (word + "s" == other or other + "s" == word):
        return True
    return max(len(word), len(other)) >= _SHORTEST_SLIP and OSA.distance(word, other, score_cutoff=1) == 1


def _is_accounted_for(word: str, phrase: Phrase, reading: Reading, other: Reading) -> bool:
    if word[0].isdigit() or (word == "a" and phrase.kind is Kind.PROSE):
        return True
    if len(word) > (3 if word.isascii() else 1) and word in other.letters and not _is_inside_a_word(word, other):
        return True
    if phrase.kind is Kind.PROSE:
        return False
    for spare in other.words - reading.words:
        if _shortens(word, spare, reading) or _shortens(spare, word, other):
            return True
        if reading.title and word[0] == spare[0] and len(word + spare) > 6 and OSA.distance(word, spare) == 1:
            return True  # Beside a title, Sato is Satoh.
    return word in reading.acronyms and any(_spells(word, longer) for longer in other.phrases)


def _shortens(word: str, longer: str, reading: Reading) -> bool:
    if word in reading.abbreviations and (word[0], word[-1]) == (longer[0], longer[-1]):
        return LCSseq.similarity(word, longer) == len(word)  # Rd., Dept.
    return longer.startswith(word) and (len(word) == 1 or word in reading.abbreviations or not word.isascii())


def _is_inside_a_word(word: str, other: Reading) -> bool:
    """`data base` is `database`, but `supervised` is not `unsupervised`."""
    return word.isascii() and any(word in longer for longer in other.words)


def _spells(acronym: str, phrase: Phrase) -> bool:
    initials = "".join(word[0] for word in phrase.words)
    return LCSseq.similarity(acronym, initials) >= max(3, len(acronym) - 1)
