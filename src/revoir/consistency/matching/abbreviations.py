"""Whether some letters can be short for a word or a name."""

from collections.abc import Sequence

from rapidfuzz.distance import LCSseq

from revoir.consistency.matching.reading.terms import Term

_MOST_FROM_ONE_WORD = 4  # Letters, as in NeurIPS.


def is_drawn_from(short: str, long: str) -> bool:
    return len(short) < len(long) and LCSseq.similarity(short, long) == len(short)


def is_clipped(short: str, long: str) -> bool:
    """`Knowl` for `Knowledge`, and `Dept` for `Department`."""
    return (
        short[0] == long[0]
        and is_drawn_from(short, long)
        and (long.startswith(short.removesuffix("s")) or short[-1] == long[-1])
    )


def is_contracted(short: str, long: str) -> bool:
    """`Mgmt`, which can be no word of its own."""
    has_no_vowel = short.isascii() and set(short[1:].removesuffix("le")).isdisjoint("aeiouy")
    return has_no_vowel and 2 < len(short) < len(long) - 1 and short[0] == long[0] and is_drawn_from(short, long)


def is_plural(singular: str, plural: str) -> bool:
    return len(singular) > 1 and plural in (f"{singular}s", f"{singular}es", f"{singular}x", f"{singular[:-1]}ies")


def spelled_by(letters: str, words: Sequence[Term], is_first: bool = True) -> list[Term] | None:
    """The words from the first on whose beginnings make these letters, passing over fillers and a venue's pomp."""
    if not letters:
        return []
    if not words or (not is_first and words[0].gap.strip(" .-'’/&")):
        return None
    word = words[0]
    lengths = [length for length in range(_MOST_FROM_ONE_WORD, 0, -1) if word.key[:length] == letters[:length]]
    if len(letters) > 1 and letters[0] == word.key[0] and letters[1] in word.key[3:]:  # The DB of "database"
        lengths.append(2)
    if not is_first and (word.is_filler or word.is_a("ceremonial", "meeting")):
        lengths.append(0)
    for length in dict.fromkeys(lengths):
        if (found := spelled_by(letters[length:], words[1:], is_first=False)) is not None:
            return [word, *found]
    return None
