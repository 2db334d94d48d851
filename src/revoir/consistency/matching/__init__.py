"""Finds each dependent item on the referenced side, with no tolerance.

`reading` makes terms of a text, `alignment` pairs those of two texts, and `verdict` judges what is left over. `pairing`
does that for whole lists, whose `entries` it finds through `reference`.
"""

from revoir.consistency.matching.entries import blocks_of, is_list
from revoir.consistency.matching.pairing import ItemMatch, MarkedTexts, State, match_items
from revoir.consistency.matching.reference import Reference

__all__ = ["ItemMatch", "MarkedTexts", "Reference", "State", "blocks_of", "is_list", "match_items"]
