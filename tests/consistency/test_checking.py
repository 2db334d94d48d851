from xml.etree import ElementTree

import pytest

from revoir.consistency import reports
from revoir.consistency.checking import RuleOutcome, check_rule
from revoir.consistency.pages.sources import PageLoader
from revoir.consistency.rules import Rule, RuleSide
from revoir.home.user import User
from tests.support.servers.lab_site import LAB_PAGE, LAB_WRAPPER, MEMBER_WRAPPERS, OMITTED, write_lab_site


@pytest.fixture
def check(tmp_path):
    (tmp_path / "all.html").write_text("<li>One<li>Two")
    (tmp_path / "one.html").write_text("<li>One</li><p> </p>")
    with PageLoader(User(tmp_path / "home"), base=tmp_path) as pages:
        yield lambda dependent, referenced, **more: check_rule(
            Rule("r", RuleSide(*dependent), RuleSide(*referenced), **more), pages
        )


@pytest.mark.parametrize("complete", [False, True])
def test_the_lab_site_lacks_what_was_planted_and_nothing_else(tmp_path, check, complete):
    write_lab_site(tmp_path, complete=complete)
    for page, wrapper in MEMBER_WRAPPERS.items():
        result = check((page, wrapper), (LAB_PAGE, LAB_WRAPPER))
        missing = [match.item.text.lower() for _, match in result.missing]
        planted = [] if complete else OMITTED.get(page, [])
        assert len(missing) == len(planted), (page, missing)
        assert all(any(paper.title.lower() in text for text in missing) for paper in planted)
        assert result.state is (RuleOutcome.VIOLATED if planted else RuleOutcome.HOLDS)


@pytest.mark.parametrize(
    ("side", "cause"),
    [
        (("one.html", "td"), "finds no text"),
        (("one.html", "p"), "finds no text"),
        (("gone.html", "li"), "gone.html"),
        (("people/*.html", "li"), "no page matches"),
        (("one.html", "li |"), "column"),
    ],
)
def test_a_broken_rule_is_never_a_pass(check, side, cause):
    for result in (check(side, ("all.html", "li"), tolerance=1), check(("one.html", "li"), side)):
        assert result.state is RuleOutcome.BROKEN
        assert cause in result.problems[0]
        assert ElementTree.fromstring(reports.as_junit([result])).get("errors") == "1"


def test_a_broken_page_hides_no_other_page(tmp_path, check):
    (tmp_path / "empty.html").write_text("<h1>Moved</h1>")
    result = check(("*.html", "li"), ("one.html", "li"))
    assert [page.name for page in result.pages] == ["all.html", "empty.html"]
    assert (result.state, [match.item.text for _, match in result.missing]) == (RuleOutcome.BROKEN, ["Two"])


def test_exceptions(check):
    assert check(("all.html", "li"), ("one.html", "li"), exceptions=("two.",)).state is RuleOutcome.HOLDS
    assert check(("all.html", "li"), ("one.html", "li"), exceptions=("Tw",)).state is RuleOutcome.VIOLATED


def test_the_referenced_side_may_be_several_pages(tmp_path, check):
    (tmp_path / "other.html").write_text("<li>Two")
    assert check(("all.html", "li"), ("o*.html", "li")).state is RuleOutcome.HOLDS


def test_an_item_without_its_key_is_not_overlooked(tmp_path, check):
    (tmp_path / "keys.html").write_text("<li><b>One</b><li>Three")
    result = check(("keys.html", "li {title: b} | key($title)"), ("all.html", "li"))
    assert [match.item.text for _, match in result.missing] == ["Three"]
