"""Which findings are news.

A fault is repaired only if the pages came to agree. One that the user excused, or whose item was merely reworded, is
not; the reworded one lives on under its new text, with its old date.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import regex
from rapidfuzz import process
from rapidfuzz.distance import OSA

from revoir.archive.rule_history import RuleHistory, RuleState
from revoir.model.rule_events import WHOLE_RULE, Fault, Since

_REWORDED_SIMILARITY = 0.75
_TYPO_EDITS = 2
_SPELLED_WORD = regex.compile(r"\p{L}(?![IVXLCDMivxlcdm]+$)\p{Ll}{4,}")  # No figure, numeral, initial or short name.


class Succession:
    """How the faults that a check found follow from those of the check before.

    `listed` has the items that the dependent pages now hold, as faults would name them.
    """

    def __init__(self, earlier: Sequence[Fault], found: Sequence[Fault], listed: Collection[Fault] = ()) -> None:
        # A broken rule cannot tell that an item is back, so what was missing stays so.
        broken = {fault.page for fault in found if fault.is_broken}
        unknown = [fault for fault in earlier if not fault.is_broken and broken & {fault.page, WHOLE_RULE}]
        self._current = list(dict.fromkeys([*found, *unknown]))
        self._was_broken = {fault.page: fault for fault in earlier if fault.is_broken}
        known = {_identity(fault): fault for fault in earlier}
        self._forebears = {fault: known.pop(_identity(fault)) for fault in self._current if _identity(fault) in known}
        withdrawn = [fault for fault in known.values() if not fault.is_broken and fault not in listed]
        fresh = [fault for fault in self._current if not fault.is_broken and fault not in self._forebears]
        self._forebears |= _reworded(fresh, withdrawn)
        living = set(self._forebears.values())
        self.gone = [fault for fault in known.values() if fault not in living]

    def is_news(self, fault: Fault) -> bool:
        """A page that stays broken is no news, though the wording of its error changes. Nor is a mended typo."""
        forebear = self._forebears.get(fault)
        return forebear is None or not (fault.is_broken or _is_but_respelled(fault, forebear))

    def dated(self, last_check: int | None, time: int) -> list[Fault]:
        """The faults that stand. Each has its forebear's date, or else one between the two checks."""
        return [replace(fault, since=self._since(fault, last_check, time)) for fault in self._current]

    def _since(self, fault: Fault, last_check: int | None, time: int) -> Since:
        if forebear := self._forebears.get(fault):
            return forebear.since or Since(last_check or time, fault.page)
        blind = self._was_broken.get(WHOLE_RULE) or self._was_broken.get(fault.page)
        if fault.page == WHOLE_RULE:
            blind = next(iter(self._was_broken.values()), None)
        if blind:  # The last check could not have found it.
            return Since(time, fault.page, held=blind.since.held if blind.since else None)
        return Since(time, fault.page, held=last_check)


@dataclass(frozen=True)
class FileCheck:
    """A check of a rule on files alone. Files have no versions, so every check leaves a note for the next.

    The notes are apart from a watched rule's state, so that `revoir rules check` swallows no alert.
    """

    key: str
    found: list[Fault]
    listed: list[Fault]

    def log(self, history: RuleHistory, time: int) -> list[Fault]:
        """Returns the faults, with their dates."""
        with history.transaction():
            last = history.state(self.key) or RuleState(0, [], [])
            faults = Succession(last.faults, self.found, set(self.listed)).dated(last.checked or None, time)
            history.save(self.key, RuleState(time, [], faults), (), ())
        return faults


def _identity(fault: Fault) -> tuple[str, str | None]:
    return fault.page, None if fault.is_broken else fault.text


def _is_but_respelled(fault: Fault, forebear: Fault) -> bool:
    """A few letters also tell `Part I` from `Part II`, and `Ann` from `Ian`, so only a long word has typos."""
    new, old = (regex.findall(r"\w+", f"{each.text}\n{each.other}") for each in (fault, forebear))
    changed = [pair for pair in zip_longest(new, old, fillvalue="") if pair[0] != pair[1]]
    are_words = all(_SPELLED_WORD.fullmatch(word) for pair in changed for word in pair)
    return are_words and sum(OSA.distance(*pair, score_cutoff=_TYPO_EDITS) for pair in changed) <= _TYPO_EDITS


def _reworded(fresh: Sequence[Fault], withdrawn: Sequence[Fault]) -> dict[Fault, Fault]:
    """Pairs new faults with nearly equal ones whose text has left its page."""
    texts = dict(enumerate(fault.text for fault in withdrawn))
    scorer, pairs = OSA.normalized_similarity, {}
    for fault in fresh:
        if best := process.extractOne(fault.text, texts, scorer=scorer, score_cutoff=_REWORDED_SIMILARITY):
            pairs[fault] = withdrawn[best[2]]
            del texts[best[2]]
    return pairs
