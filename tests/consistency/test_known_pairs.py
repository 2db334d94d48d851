"""Pairs of lists in Debian's Python and Apache manuals, chosen by a model and labelled by script."""

import functools
import json
from pathlib import Path

import pytest

from revoir.consistency.containment import TOLERANCE, grams, is_contained
from revoir.consistency.matching import State, match_items
from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.wrappers import parse_wrapper
from tests.support.samples import shared


@pytest.fixture(scope="module")
def cases():
    cases = json.loads(shared("consistency-pairs.json").read_text())
    for package, source in cases["sources"].items():
        if not Path("/", source["root_in_package"]).is_dir():
            pytest.skip(f"needs Debian's {package}")
    return cases


@pytest.fixture(scope="module")
def items(cases):
    @functools.cache
    def read(package, page, selector):
        path = Path("/", cases["sources"][package]["root_in_package"], page)
        return parse_wrapper(selector).items(LoadedPage(page, path.as_uri(), path.read_bytes(), None, path, None))

    return read


def test_every_pair_is_classified_rightly(cases, items):
    @functools.cache
    def grams_of(*side):
        return grams(block for item in items(*side) for block in item.blocks)

    for pair in cases["pairs"]:
        sides = [grams_of(pair["package"], pair[f"{side}_page"], pair[f"{side}_selector"]) for side in ("dep", "ref")]
        assert all(sides), pair
        assert is_contained(*sides, TOLERANCE) == pair["included"], pair


def test_every_item_case_is_exact(cases, items):
    for case in cases["item_cases"]:
        sides = [items(case["package"], case[f"{side}_page"], case[f"{side}_item_selector"]) for side in ("dep", "ref")]
        states = {match.item.text: match.state for match in match_items(*sides)}
        assert {text for text in states if states[text] is State.MISSING} == set(case["missing"]), case
        assert {text for text in states if states[text] is State.VARIANT} == set(case.get("variants", [])), case
