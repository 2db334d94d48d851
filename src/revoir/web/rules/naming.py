"""How a rule's two sides are written in addresses and in lists."""

import re
from typing import Protocol

from revoir.consistency.rules import Side
from revoir.model.text import well_formed


class _Sided(Protocol):
    @property
    def dependent(self) -> Side: ...

    @property
    def referenced(self) -> Side: ...


def rule_query(dependent: Side, referenced: Side, is_stored: bool) -> dict[str, str]:
    query = {
        "dependent": dependent.page,
        "dependent_wrapper": dependent.wrapper,
        "referenced": referenced.page,
        "referenced_wrapper": referenced.wrapper,
    }
    return {name: well_formed(text) for name, text in query.items()} | ({"stored": "1"} if is_stored else {})


def shared_folder(rule: _Sided) -> str:
    """What the names of all its pages start with, up to a slash. Pages on two hosts share nothing."""
    one, other = re.split(r"[*?]", rule.dependent.page)[0], rule.referenced.page
    folders = (one[: slash.end()] for slash in re.finditer(r"(?<![:/])/", one))
    return max(filter(other.startswith, folders), default="")
