"""Settles which of its senses a word has where it stands, and gives each label to the term that it names."""

import regex

from revoir.consistency.matching.reading.figures.times import place_in_the_day
from revoir.consistency.matching.reading.terms import LABELS, NUMBER, Term

_ALWAYS_OPTIONAL = ("article", "filler", "about", "others", "with", "suffix", "generic", "aside", "ending")
_DASH = regex.compile(r"\.? ?[-–—~〜]+ ?")
_BETWEEN_LABEL_AND_VALUE = regex.compile(r"[ .#'’]*(?::\s*)?|\.?\n")
_PRICE = regex.compile(r"\d+\.[1-9]0")
_LONGEST_CODE = 2  # Letters, as in Room B12.


def settle(terms: list[Term]) -> None:
    for term in terms:
        if term.classes:
            term.classes = _senses_here(term)
            term.is_optional = term.is_a(*_ALWAYS_OPTIONAL)
    for term in terms:
        if term.before and _trails(term, term.before):
            term.before.labels.append(term)
        elif term.is_a(*LABELS) and (named := _named_by(term)):
            _give_label(term, named)
    for term in terms:
        if term.kind == NUMBER and _PRICE.fullmatch(term.text) and term.before not in term.neighbours:
            term.also |= {term.key.rstrip("0")}  # 6.50 is 6.5, though Python 3.10 is not 3.1.
        term.ends_range = not term.is_word and _ends_a_range(term)
    place_in_the_day([term for term in terms if term.kind == "time"])


def _senses_here(term: Term) -> frozenset[str]:
    is_before_figure = term.next is not None and not term.next.is_word
    if _is_in_an_identifier(term) or _is_an_acronym(term) or (term.key == "s" and term.gap not in ("'", "’")):
        return frozenset()
    if term.is_initial:
        return term.classes & _senses_of_a_capital(term, is_before_figure)
    if term.is_filler and not term.gap and term.before and term.text.isascii() and term.key not in ("x", "&"):  # 22a
        return frozenset()
    if term.key == "no":
        return term.classes - {"qualifier" if term.is_dotted or is_before_figure else "generic"}
    return term.classes if is_before_figure or term.is_unspaced else term.classes - {"about"}


def _senses_of_a_capital(term: Term, is_before_figure: bool) -> set[str]:
    """One capital letter is mostly an initial or a code, but for `A survey`, `L'eau`, `M. Jean Roy` and `T: 020…`."""
    after, word = term.after, term.counted
    opens_phrase = word and not term.is_dotted and (term.gap.strip(" -") or not term.before)
    if (term.key == "a" and opens_phrase) or (after and after.gap in ("'", "’")):
        return {"article", "filler"}
    is_initial = term.is_dotted and term.before is not None and term.before.is_capitalised  # Baro, T. 2009
    if (is_before_figure and not is_initial) or (after and after.kind == "phone" and after.gap == ": "):
        return set(LABELS)
    is_before_name = word and word.is_capitalised and word.next and (not word.is_initial or "-" in word.next.gap)
    return {"honorific"} if is_before_name else set()


def _trails(term: Term, before: Term) -> bool:
    """It may be left out, but not exchanged: a verb's ending, a degree, or a surname such as Price."""
    is_surname = term.is_a("generic") and term.is_capitalised and term.gap == " " and before.is_capitalised
    return is_surname or term.is_a("ending") or (term.is_a("suffix") and not term.is_unspaced and not term.next)


def _is_an_acronym(term: Term) -> bool:
    """The time zones `ET` and `EST` are no French words, unless all around them is in capitals too."""
    is_shouted = any(one.is_word and len(one.text) > 1 and one.text.isupper() for one in term.neighbours)
    is_small_word = term.is_filler or (term.is_a("instalment") and not (term.next and not term.next.is_word))
    return is_small_word and len(term.text) in (2, 3) and term.text.isupper() and not is_shouted


def _is_in_an_identifier(term: Term) -> bool:
    """The `item` of `order.item.created`."""
    joints = ((term.before, term.gap), (term.after, term.after.gap if term.after else ""))
    return len(term.text) > 2 and any(
        other and other.is_word and gap in (".", "::") and len(other.text) > 1 and term.text.islower()
        for other, gap in joints
    )


def _named_by(label: Term) -> Term | None:
    before = label.before if label.before in label.neighbours else None
    if before and before.is_a("generic") and before.is_unspaced:  # 2本セット
        before = before.before
    if before and label.is_unspaced and not label.gap and (not before.is_word or label.is_a("direction")):
        return before
    if before and before.kind == "ordinal":
        return before
    for term in label.following():
        if not _BETWEEN_LABEL_AND_VALUE.fullmatch(term.gap) or ("\n" in term.gap and term.is_word):
            break
        is_code = term.is_capitalised and len(term.text) <= _LONGEST_CODE and len(label.text) > 1
        is_place = label.is_a("direction") and term.is_capitalised
        if not term.is_word or is_code or is_place or ":" in term.gap:
            return term
        if not (term.is_optional or term.is_a(*LABELS)) or (term.is_a(*LABELS) and label.is_a("dimension")):
            break
    return before if before and not before.is_word else None


def _give_label(label: Term, named: Term) -> None:
    label.is_optional = True
    is_counted = named.index < label.index and named.kind == NUMBER and not label.is_unspaced  # 2 vols
    if label.is_a("instalment") and (is_counted or named.kind not in (NUMBER, "ordinal", "year", "word")):
        return
    named.labels.append(label)
    if label.is_a("instalment") and named.is_word and (numeral := next(filter(str.isdigit, named.also), None)):
        named.kind, named.key = NUMBER, numeral
    if named.kind == "year" and label.is_a("line", "position", "page"):
        named.kind = NUMBER


def _ends_a_range(end: Term) -> bool:
    """The 5 of `9–5`, `from 9 to 5`, `de 9 à 17` and `9時から5時まで`."""
    before = end.before
    if before and (before.is_a("direction") or before.key in ("a", "au")):
        before = before.before
    elif not _DASH.fullmatch(end.gap):
        return False
    is_aside = " " in end.gap and before is not None and before.kind == "year" != end.kind  # 2014 — 288 pages
    return before is not None and not before.is_word and not is_aside
