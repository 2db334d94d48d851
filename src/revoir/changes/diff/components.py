"""The components that differ between two visits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from revoir.model.addresses.volatile import stable_key
from revoir.model.stored import Component, StoredExchange
from revoir.model.values import Role

_Answer = tuple[int | None, bytes | None]


class ComponentChange(NamedTuple):
    change: str
    latest: StoredExchange
    old: StoredExchange | None
    new: StoredExchange | None


def component_changes(old: Iterable[Component], new: Iterable[Component]) -> Iterator[ComponentChange]:
    """Counts what makes a version: the source and its components, whatever their order and volatile query values."""
    before, after = _answers(old), _answers(new)
    for key in sorted(before.keys() | after.keys()):
        gone = [exchange for answer, exchange in before[key].items() if answer not in after[key]]
        come = [exchange for answer, exchange in after[key].items() if answer not in before[key]]
        for was, now in zip_longest(gone, come):
            yield ComponentChange("changed" if was and now else "added" if now else "removed", now or was, was, now)


def _answers(components: Iterable[Component]) -> defaultdict[str, dict[_Answer, StoredExchange]]:
    answers: defaultdict[str, dict[_Answer, StoredExchange]] = defaultdict(dict)
    for component in components:
        one = component.exchange
        if component.role is not Role.EXTRA:
            key = "" if component.role is Role.SOURCE else stable_key(one.url, one.kind)
            answers[key][200 if one.status == 206 else one.status, one.body.sha256 if one.body else None] = one
    return answers
