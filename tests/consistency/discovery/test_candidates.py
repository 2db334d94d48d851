import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from revoir.consistency.containment import grams
from revoir.consistency.discovery.candidates import discover
from revoir.consistency.discovery.pairs import gram_set
from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.wrappers import parse_wrapper
from tests.support.servers.lab_site import PAPERS

ALL = [paper for letter in "abc" for paper in PAPERS[letter]]
MINE = PAPERS["a"][:4]
ADDED = PAPERS["a"][5]
MENU = "<ul><li><a href=/>Home</a><li><a href=/p>People</a><li><a href=/r>Research</a><li><a href=/c>Contact</a></ul>"
FOOT = "<div>Copyright by the Example Systems Laboratory. All rights are reserved.</div>"
HOBBIES = "<h2>Hobbies</h2><ul><li>Cycling<li>Baking bread<li>Go</ul>"


def cite(paper):
    return f"{paper.title} ({paper.year}), by {' and '.join(paper.authors)}"


def each(form, papers):
    return "".join(form.format(cite(paper), paper=paper) for paper in papers)


def page(name, body):
    return LoadedPage(name, f"https://lab.test/{name}", f"<title>{name}</title>{MENU}{body}{FOOT}".encode())


def lab(name="lab.html"):
    form = '<li>{paper.authors[0]}: "{paper.title}", {paper.venue}, {paper.year}.'
    return page(name, f"<h2>Publications</h2><ol>{each(form, [paper for paper in ALL if paper != MINE[1]])}</ol>")


def by_year(form, papers):
    return "".join(form.format(cite(paper), year=paper.year) for paper in papers)


LAYOUTS = {
    "list": lambda papers: f"<h2>Papers</h2><ul>{each('<li>{}', papers)}</ul>{HOBBIES}",
    "bare paragraphs": lambda papers: f"<p>Hello<h2>Papers</h2>{each('<p>{}', papers)}<h2>More</h2><p>Bye",
    "breaks": lambda papers: f"Hello<h2>Papers</h2>{each('{}<br>', papers)}<h2>Hobbies</h2>Go<br>Cycling",
    "breaks in a paragraph": lambda papers: f"<p>Hello<p>{each('{}<br>', papers)}<p>Bye",
    "breaks under bold": lambda papers: f"<b>Papers</b><br>{each('{}<br>', papers)}<b>Hobbies</b><br>Go<br>Cycling",
    "rows": lambda papers: f"<table><tr><th>Paper<th>Where{each('<tr><td>{}<td>{paper.venue}', papers)}</table>",
    "years": lambda papers: f"<h2>Papers</h2>{by_year('<h3>{year}</h3><ul><li>{}</ul>', papers)}{HOBBIES}",
    "years and breaks": lambda papers: f"<h2>Papers</h2>{by_year('<h3>{year}</h3>{}<br>', papers)}{HOBBIES}",
    "nested years": lambda papers: f"<ul>{by_year('<li>{year}<ul><li>{}</ul>', papers)}</ul>",
    "label": lambda papers: f"<p><b>Papers</b></p><ul>{each('<li>{}', papers)}</ul><p>Fun</p><ul><li>Go<li>Tea</ul>",
    "centred heading": lambda papers: f"<center><h2>Papers</h2></center><ul>{each('<li>{}', papers)}</ul>{HOBBIES}",
    "odd heading": lambda papers: f'<h2>"A/B" (\\)</h2>{each("<p>{}", papers)}<h2>Not "A/B" (\\)</h2><p>Bye',
    "cards": lambda papers: each("<div class='paper odd'><span>{}</span></div>", papers),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_four_papers_in_another_style_with_one_missing(layout):
    best = discover([page("me.html", layout(MINE)), lab(), page("a.html", "Hi"), page("b.html", "Ho")])[0]
    assert (best.dependent.page, best.referenced.page, best.matched) == ("me.html", "lab.html", 3)
    assert [MINE[1].title in text for text in best.missing] == [True]
    later = parse_wrapper(best.dependent.wrapper).items(page("me.html", layout([ADDED, *MINE])))
    assert len(later) == 5
    assert all(paper.title in item.text for paper, item in zip([ADDED, *MINE], later, strict=True))


def test_a_feed_is_a_page():
    items = each(
        "<item><title><![CDATA[{paper.title}]]></title><link>https://lab.test/{paper.file}</link></item>", MINE
    )
    xml = f"<?xml version='1.0'?><rss><channel><title>News</title>{items}</channel></rss>"
    best = discover([LoadedPage("feed.xml", "https://lab.test/feed.xml", xml.encode(), "text/xml"), lab()])[0]
    assert (best.dependent.wrapper, best.missing) == ("item > title", [MINE[1].title])


@pytest.mark.parametrize("others", [3, 30])
def test_menus_footers_and_duplicates_do_not_swamp(others):
    me = page("me.html", LAYOUTS["list"](MINE))
    copies = [LoadedPage(f"lab.html?copy={number}", "", lab().data) for number in range(5)]
    found = discover([*copies, lab(), me, *(page(f"{number}.html", f"<p>Page {number}") for number in range(others))])
    assert [(one.dependent.page, one.referenced.page) for one in found] == [("me.html", "lab.html")]


def test_short_lists_and_blocks_rank_below_lists():
    address = "<address>Room {}, Information Science Building<br>1-2-3 Example Road, Sample City, Japan</address>"
    pages = [page("long.html", LAYOUTS["list"](PAPERS["b"])), page("short.html", LAYOUTS["list"](PAPERS["c"][:2]))]
    pages += [lab(), page("here.html", address.format(402)), page("there.html", address.format(517))]
    found = discover(pages)
    order = [one.dependent.page for one in found]
    assert order[:1] == ["long.html"]
    assert "short.html" in order
    drifted = next(one for one in found if one.dependent.page in ("here.html", "there.html"))
    assert len(drifted.missing) == 1


def test_a_damaged_page_is_reported_and_left_out():
    warnings = []
    damaged = LoadedPage("bad.xml", "", b"<?xml version='1.0'?><a><b></a>", "text/xml")
    assert discover([damaged, LoadedPage("empty.html", "", b"")], warn=warnings.append) == []
    assert ["bad.xml" in warning for warning in warnings] == [True]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("abA論ß", max_size=12), max_size=5))
def test_hashed_grams_are_the_containment_tests(texts):
    assert len(gram_set(texts)) == len(grams(texts))
