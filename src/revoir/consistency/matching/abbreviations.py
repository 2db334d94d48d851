"""Whether some letters can be short for a word or a name."""

from collections.abc import Sequence
from typing import Protocol

from rapidfuzz.distance import LCSseq

from revoir.consistency.matching.reading.terms import FieldRole, ItemField, Term

_CLIPPED = 3  # Letters. A word that saves fewer may well be another word.
_MOST_FROM_ONE_WORD = 4  # Letters, as in NeurIPS.


class Surroundings(Protocol):
    """What is known of the two items so far."""

    partner: dict[Term, Term]
    linked: dict[ItemField, set[ItemField]]
    subjects: set[ItemField]
    is_code: bool
    is_citation: bool

    def role(self, field: ItemField) -> FieldRole | None: ...


def is_short_for(short: Term, long: Term, around: Surroundings) -> bool:
    """`Java` is not short for `JavaScript`, so it takes a sign: a full stop, a lack of vowels, or where it stands."""
    roles = {around.role(short.field), around.role(long.field)}
    if _is_spelled_out(short, long, around):
        return False
    if _is_plural(short.key, long.key):
        is_name = short.is_capitalised and long.is_capitalised and short.index > 0 and FieldRole.VENUE not in roles
        return FieldRole.PERSON not in roles and not is_name
    if short.is_a("job") and len(short.also) > 1:  # The vocabulary says what it is short for.
        return False
    is_by_one_figure = any(around.partner.get(one) in long.neighbours for one in short.neighbours if not one.is_word)
    if _is_contracted(short.key, long.key) or (is_by_one_figure and (len(short.key) <= 2 or short.text.islower())):
        return is_drawn_from(short.key, long.key)
    if len(short.key) == 1:
        return _is_its_letter(short, long, around, is_venue=FieldRole.VENUE in roles)
    is_drawn = short.is_dotted and short.after is not None and is_drawn_from(short.key, long.key)
    if not (is_drawn or _is_clipped(short.key, long.key)):
        return False
    return not short.is_acronym if FieldRole.VENUE in roles else _is_marked_as_clipped(short, long, around)


def _is_spelled_out(short: Term, long: Term, around: Surroundings) -> bool:
    """Nobody abbreviates within a title, an author's name or an identifier."""
    own_roles = {short.field.role, long.field.role}
    is_author = around.is_citation and around.role(short.field) is around.role(long.field) is FieldRole.PERSON
    is_dotted = short.is_dotted and short.after is not None and short.after.gap != "."
    is_identifier = not long.text[1:].islower() or "_" in long.text or (long.field in around.subjects and not is_dotted)
    return (
        own_roles <= {FieldRole.TITLE, FieldRole.SUBTITLE}
        or (is_author and not (short.is_dotted and len(long.key) - len(short.key) > _CLIPPED))
        or (around.is_code and is_identifier)
        or (long.is_a("qualifier") and not short.is_dotted)
    )


def _is_its_letter(short: Term, long: Term, around: Surroundings, is_venue: bool) -> bool:
    """`S/steel`, `k.o.`, `F nib` and `(H)`."""
    if short.after is not None and short.after.gap in ("/", "."):
        return True
    is_placed = short.field.terms == [short] or short.field in around.linked
    is_a_detail = long.is_capitalised and len(long.key) > 2 and long.field not in around.subjects
    return is_placed and (is_venue or is_a_detail if short.is_initial else short.is_dotted)


def _is_marked_as_clipped(short: Term, long: Term, around: Surroundings) -> bool:
    saved = len(long.key) - len(short.key)
    # The stop that ends a sentence makes no abbreviation, unless there is another before it.
    if short.is_dotted and not long.is_dotted and (short.after or (short.before and short.before.is_dotted)):
        return saved > 1
    if len(short.key) <= 2 or saved < _CLIPPED:
        return False
    if short.text.islower():  # No name, so `req` may be `requests`.
        return short.field not in around.subjects or any(not term.is_word for term in around.partner)
    return saved > _CLIPPED and (short.is_dotted or long.field.topic == "job")


def is_drawn_from(short: str, long: str) -> bool:
    return len(short) < len(long) and LCSseq.similarity(short, long) == len(short)


def _is_clipped(short: str, long: str) -> bool:
    """`Knowl` for `Knowledge`, and `Dept` for `Department`."""
    return (
        short[0] == long[0]
        and is_drawn_from(short, long)
        and (long.startswith(short.removesuffix("s")) or short[-1] == long[-1])
    )


def _is_contracted(short: str, long: str) -> bool:
    """`Mgmt`, which can be no word of its own."""
    has_no_vowel = short.isascii() and set(short[1:].removesuffix("le")).isdisjoint("aeiouy")
    is_enough = len(short) > 2 or (len(short) == 2 and short[-1] == long[-1] and long.isalpha())
    return (
        has_no_vowel and is_enough and len(short) < len(long) - 1 and short[0] == long[0] and is_drawn_from(short, long)
    )


def _is_plural(singular: str, plural: str) -> bool:
    return len(singular) > 1 and plural in (f"{singular}s", f"{singular}es", f"{singular}x", f"{singular[:-1]}ies")


def spelled_by(letters: str, words: Sequence[Term], is_first: bool = True) -> list[Term] | None:
    """The words from the first on whose beginnings make these letters, passing over fillers and a venue's pomp."""
    if not letters:
        return []
    if not words or (not is_first and words[0].gap.strip(" .-'’/&")):
        return None
    word = words[0]
    lengths = [length for length in range(1, _MOST_FROM_ONE_WORD + 1) if word.key[:length] == letters[:length]]
    if len(letters) > 1 and letters[0] == word.key[0] and letters[1] in word.key[3:]:  # The DB of "database"
        lengths.append(2)
    if not is_first and (word.is_filler or word.is_a("ceremonial", "meeting")):
        lengths.append(0)
    for length in dict.fromkeys(lengths):
        if (found := spelled_by(letters[length:], words[1:], is_first=False)) is not None:
            return [word, *found]
    return None
