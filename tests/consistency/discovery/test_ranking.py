import re

import pytest

from revoir.consistency.discovery import trials
from revoir.consistency.discovery.candidates import discover
from revoir.model import limits
from tests.consistency.discovery.test_candidates import ALL, LAYOUTS, MINE, cite, each, lab, page
from tests.support.servers.lab_site import PAPERS

FILLERS = [page(f"{number}.html", f"<p>Page {number}") for number in range(2)]
MEMBER = page("me.html", LAYOUTS["list"](PAPERS["c"][:3]))
SIGNED = '<meta name="generator" content="Docutils 0.19">'
SENTENCES = [
    f"Part {number} tells how the {word} valve is opened" for number, word in enumerate("abcdefghijklmnopqrst")
]
CODE = [f"total_{letter} = add(left_{letter}, right_{letter}) + offset_{letter}" for letter in "abcdefghijklmnopqrst"]
OWN_PROSE = "".join(f"<p>Paragraph {number} is on no other page of this site" for number in range(12))


def listed(texts):
    return "<h2>Entries</h2><ul>" + "".join(f"<li>{text}" for text in texts) + "</ul>"


def order(*pages):
    return [one.dependent.page for one in discover([*pages, lab(), *FILLERS])]


@pytest.mark.parametrize(
    ("part", "whole", "first"),
    [
        (listed(SENTENCES) + OWN_PROSE, listed([*SENTENCES, "More"]), "part.html"),
        (SIGNED + listed(SENTENCES) + OWN_PROSE, SIGNED + listed([*SENTENCES, "More"]), "me.html"),
        (listed(CODE) + OWN_PROSE, listed([*CODE, "More"]), "me.html"),
        (listed(SENTENCES), listed([*SENTENCES, "More"]), "me.html"),
    ],
    ids=["kept by hand", "generated", "code", "a copy of the page"],
)
def test_a_long_list_comes_before_a_short_one_only_if_it_is_kept_by_hand(part, whole, first):
    found = order(MEMBER, page("part.html", part), page("whole.html", whole))
    assert found[0] == first
    assert {"part.html", "whole.html"} & set(found)


def test_a_list_with_an_omission_comes_before_a_longer_one_without():
    assert order(page("a.html", LAYOUTS["list"](MINE)), page("b.html", LAYOUTS["list"](PAPERS["b"])))[:2] == [
        "a.html",
        "b.html",
    ]


def test_an_old_copy_is_not_taken_for_the_referenced_page():
    old = page("lab-old.html", lab().data.decode().replace(PAPERS["b"][0].title, "Forthcoming"))
    best = discover([page("b.html", LAYOUTS["list"](PAPERS["b"])), old, lab(), *FILLERS])[0]
    assert (best.dependent.page, best.referenced.page) == ("b.html", "lab.html")


@pytest.mark.parametrize(
    ("around", "wrapper"),
    [
        ("<div id=pubs>{}</div>", "div#pubs > div"),
        ("<div id=pubs><h3>2020</h3><div>{}</div></div>", "div#pubs > div > div"),
        ("<h2>Papers</h2><div>{}</div><h2>Links</h2>", 'h2 | with("Papers") | section() | div:not(:has(div))'),
        ("<div><div>{}</div></div>", "body > div > div > div"),
    ],
)
def test_the_referenced_wrapper_names_the_list_and_no_more(around, wrapper):
    news = "".join(f"<div>{text}</div>" for text in SENTENCES[:3])
    best = discover([MEMBER, page("all.html", news + around.format(each("<div>{}</div>", ALL))), *FILLERS])[0]
    assert best.referenced.wrapper == wrapper


def test_a_rule_too_long_to_try_is_named_and_a_higher_limit_allows_it(monkeypatch):
    monkeypatch.setattr(trials, "_FOR_EACH_RULE", 1)
    pages, warnings = [MEMBER, lab(), *FILLERS], []
    assert discover(pages, warn=warnings.append) == []
    assert re.match(r"me\.html in lab\.html is too long to try", warnings[0])
    assert discover(pages, limit=1000)[0].examples == list(map(cite, PAPERS["c"][:3]))


def topic(number):
    texts = [" ".join(f"{word}{number}x{line}" for word in ("oak", "elm", "ash", "fir")) for line in range(4)]
    prose = OWN_PROSE.replace("Paragraph", f"Note {number} and")
    yield page(f"part{number}/a.html", listed(texts[:3]).replace("Entries", f"Part {number}") + prose)
    yield page(f"whole{number}/b{number}.html", listed(texts))


def test_every_hand_kept_list_is_tried_or_counted(monkeypatch):
    pages, warnings = [one for number in range(8) for one in topic(number)], []
    monkeypatch.setattr(trials, "_FOR_EACH_RULE", 0.5)
    assert len({one.dependent.page for one in discover(pages) if one.dependent.page.startswith("part")}) == 8
    monkeypatch.setattr(trials, "_FOR_EACH_RULE", 0.001)
    monkeypatch.setattr(trials, "_SITE_BYTES", 10**9)
    assert discover(pages, warn=warnings.append) == []
    assert re.search(r"too long to try, as are \d+ more", warnings[0])


def test_a_long_index_is_tried_while_the_allowance_lasts(monkeypatch):
    monkeypatch.setattr(trials, "_FOR_EACH_RULE", 10)  # The index alone takes more than that.
    index = page("index.html", SIGNED + listed([*SENTENCES, "More"]) + f"<!--{' ' * 700_000}-->")
    found = discover([page("part.html", SIGNED + listed(SENTENCES[:5]) + OWN_PROSE), index, *FILLERS])
    assert [(one.dependent.page, one.referenced.page) for one in found] == [("part.html", "index.html")]


def test_a_family_pays_for_the_pages_that_are_no_members(monkeypatch):
    monkeypatch.setattr(trials, "_FOR_EACH_RULE", 5)
    monkeypatch.setattr(trials, "_SITE_BYTES", 10**9)
    members = [page(f"people/{name}.html", LAYOUTS["list"](PAPERS[name][:2])) for name in "abc"]

    def patterns(size):
        other = page("people/d.html", f"<p>Away<!--{' ' * size}-->")
        return [one.dependent.page for one in discover([*members, other, lab(), *FILLERS]) if one.pages[1:]]

    assert (patterns(0), patterns(3_000_000)) == (["people/*.html"], [])


def test_a_pair_that_is_too_long_to_compare_is_left_out_with_a_warning(monkeypatch):
    monkeypatch.setattr(limits, "RESTYLED_CHARACTERS", 10)
    warnings = []
    part, whole = page("part.html", listed([*SENTENCES, "An entry of its own"])), page("whole.html", listed(SENTENCES))
    found = discover([part, whole, *FILLERS], warn=warnings.append)
    assert [one.dependent.page for one in found] == ["whole.html"]
    assert "left out a comparison with whole.html" in warnings[0]
