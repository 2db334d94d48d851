"""The result of a discovery, apart from the libraries that it takes to make one."""

from msgspec import Struct

from revoir.consistency.rules import RuleSide


class ProposedRule(Struct, frozen=True):
    """A proposed rule, with how many items it matched and which it did not."""

    dependent: RuleSide
    referenced: RuleSide
    matched: int
    missing: list[str]  # With those that differ.
    examples: list[str]
    differs: list[str]
    pages: list[str]  # The dependent pages that have items: one, unless it is a rule for a family.
