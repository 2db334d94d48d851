import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from revoir.consistency.checking import RuleOutcome, check_rule
from revoir.consistency.fixing.plan import FixPlan, fix_rule
from revoir.consistency.fixing.positions import Positions, text_in
from revoir.consistency.pages.sources import PageLoader
from revoir.consistency.rules import Rule, RuleFile, RuleSide
from tests.support.servers import lab_site
from tests.support.servers.site import Site

NEW = "Reflections on Trusting Trust"
ONE = f"<ul><li>{NEW}</ul>"


@pytest.fixture
def fix(user, tmp_path):
    def run(source, target, wrapper="li", source_wrapper="li"):
        (tmp_path / "people").mkdir(exist_ok=True)
        (tmp_path / "people/a.html").write_text(source, "utf-8")
        (tmp_path / "all.html").write_bytes(target if isinstance(target, bytes) else target.encode())
        with PageLoader(user, base=tmp_path) as pages:
            fixed = fix_rule(Rule("r", RuleSide("people/a.html", source_wrapper), RuleSide("all.html", wrapper)), pages)
        return fixed, (tmp_path / "all.html").read_bytes()

    return run


def expect(fix, source, marked, *wrappers):
    """`marked` is the fixed page, with the addition between ⟦ and ⟧."""
    before, _, rest = marked.partition("⟦")
    addition, _, after = rest.partition("⟧")
    fixed, data = fix(source, before + after, *wrappers)
    assert fixed.problems == []
    assert data.decode() == before + addition + after
    assert fixed.result.state is RuleOutcome.HOLDS


@pytest.mark.parametrize(
    ("wrapper", "marked"),
    [
        ("li", f"<ul>\n  <li>Zebra</li>\n  <li>Apple</li>⟦\n  <li>{NEW}</li>⟧\n</ul>"),
        ("li", f"<OL>\r\n\t<LI class=x id=a value=3 onclick='f()'>Zebra⟦\r\n\t<LI class=x>{NEW}⟧\r\n</OL>"),
        ("li", f"<ul><li><p>Zebra</p></li>⟦<li><p>{NEW}</p></li>⟧</ul>"),
        ("li", f"<ul>\n <li>\n  Zebra\n </li>⟦\n <li>\n  {NEW}\n </li>⟧\n</ul>"),
        ("li", f"<ul><li>Apple<li>Banana⟦<li>{NEW}⟧<li>Zebra</ul>"),
        ("li", f"<!-- <li>x --><script>'<li>'</script><ul><li title='a>b'>Zebra⟦<li>{NEW}⟧</ul>"),
        ("p.x", f"<p class=x>Zebra\n\n<p class=x>Apple⟦\n\n<p class=x>{NEW}⟧\n<hr><p>End"),
        ("div | split(br)", f"<div>\nZebra<br>\n<b>Apple</b> pie⟦<br>\n{NEW}⟧<br>\n</div>"),
        ("div | split(br)", f"<div>- Zebra<BR />- Apple⟦<BR />- {NEW}⟧</div>"),
        ("h2#a | section() | split(br)", f"<h2 id=a>A</h2>\nZebra<br>\nApple⟦<br>\n{NEW}⟧\n<h2>B</h2>"),
        ('p | split(";")', f"<p>Zebra; R&amp;D; Apple⟦; {NEW}⟧</p>"),
        ("li b", f"<ul><li>1 <b>Zebra</b><li>2 <b>Apple</b>⟦<li><b>{NEW}</b>⟧</ul>"),
        ("dt", f"<dl>\n<dt>Zebra</dt><dd>Striped</dd>⟦\n<dt>{NEW}</dt><dd></dd>⟧\n</dl>"),
        ("td.t", f"<table>\n<tr><td>x<td class=t>Zebra⟦\n<tr><td><td class=t>{NEW}⟧\n</table>"),
    ],
)
def test_an_item_takes_the_markup_of_its_siblings(fix, wrapper, marked):
    expect(fix, ONE, marked, wrapper)


CITED = f"{NEW}, 1984"


@pytest.mark.parametrize(
    ("wrapper", "marked"),
    [
        (
            "li",
            f"<h3>1985</h3><ul><li>Zebra</ul><h3>1984</h3><ul><li>Yak⟦<li>{CITED}⟧</ul><h3>1983</h3><ul><li>Ox</ul>",
        ),
        (
            "li",
            "<h3 id=y1985>1985</h3>\n<ul>\n <li>Zebra\n</ul>\n\n"
            f"⟦<h3 id=y1984>1984</h3>\n<ul>\n <li>{CITED}\n</ul>\n\n⟧<h3 id=y1980>1980</h3>\n<ul>\n <li>Ox\n</ul>\n",
        ),
        (
            "li",
            "<div><h3>1970年</h3><ul><li>Ox</ul></div>\n<div><h3>1980年</h3><ul><li>Yak</ul></div>"
            f"⟦\n<div><h3>1984年</h3><ul><li>{CITED}</ul></div>⟧",
        ),
        ("p.x", f"<p><b>1984</b><p class=x>Yak⟦<p class=x>{CITED}⟧<p><b>1983</b><p class=x>Ox"),
        ("li", f"<h3>1999</h3><ul><li>Ox</ul><h3>1990 and earlier</h3><ul><li>Yak⟦<li>{CITED}⟧</ul>"),
        ("li", f"<ul><li>Ox, 1990<li>Zebra, 1986⟦<li>{CITED}⟧<li>Yak, 1970</ul>"),
        (
            "tr",
            f"<table>\n<tr><td>1990</td><td>Ox and yak</td></tr>⟦\n<tr><td>1984</td><td>{CITED}</td></tr>⟧\n</table>",
        ),
    ],
)
def test_an_item_goes_under_its_year(fix, wrapper, marked):
    expect(fix, f"<ul><li>{CITED}</ul>", marked, wrapper)


def test_without_an_order_an_item_follows_its_neighbour(fix):
    marked = f"<h2>Talks</h2><ul><li>Zebra⟦<li>{NEW}⟧<li>Ox</ul><h2>Books</h2><ul><li>Yak<li>Ant</ul>"
    expect(fix, f"<ul><li>Zebra<li>{NEW}</ul>", marked)


def test_cells_follow_the_columns_headings(fix):
    source = f"<table><tr><th>Title<th>Author<tr class=p><td>{NEW}<td>Ken Thompson</table>"
    new = f"<tr class=p><td>Ken Thompson<td>{NEW}"
    marked = f"<table><tr><th>Author<th>Title\n<tr class=p><td>Adi Shamir<td>How to Share a Secret⟦\n{new}⟧\n</table>"
    expect(fix, source, marked, "tr.p", "tr.p")


def test_an_index_links_to_the_new_entry(fix):
    old = "<li><a href=x.html><code>Alias</code></a></li>"
    marked = f'<ul>{old}⟦<li><a href="people/a.html#t"><code>Timeout</code></a></li>⟧</ul>'
    expect(fix, "<h2 id=t><img src=icon.gif> Timeout</h2>", marked, "li > a", "h2")


@pytest.mark.parametrize(
    ("link", "rebased"),
    [
        ("x.pdf", "people/x.pdf"),
        ("../d/?a=1&amp;b=2", "d/?a=1&amp;b=2"),
        ("#top", "people/a.html#top"),
        ("../all.html#top", "#top"),
        ("/root.pdf", "/root.pdf"),
        ("https://example.org/a", "https://example.org/a"),
    ],
)
def test_links_are_rebased(fix, link, rebased):
    marked = f'<ul><li>Zebra⟦<li>{NEW} <a href="{rebased}">pdf</a>⟧</ul>'
    expect(fix, f'<ul><li>{NEW} <a href="{link}">pdf</a></ul>', marked)


def test_no_script_comes_along(fix):
    source = (
        f"<ul><li onclick=f()>{NEW} <script>f()</script><a href=' java\tscript:f()'>one</a> <i onmouseover=f()>two</i>"
        "<iframe src=x></iframe><img src='data:x' onerror=f()> &lt;?php {{ x }}</ul>"
    )
    expect(fix, source, f"<ul><li><img src=z.png>Zebra⟦<li>{NEW} one <i>two</i> &lt;?php &#123;{{ x }}}}⟧</ul>")


def test_a_live_pages_links_become_absolute(user, tmp_path):
    (tmp_path / "all.html").write_text("<ul><li>Zebra</ul>")
    with Site() as site, PageLoader(user, base=tmp_path) as pages:
        site["/a"] = f"<ul><li><a href=/x.pdf>{NEW}</a> <a href=file:///x>copy</a></ul>"
        fix_rule(Rule("r", RuleSide(site.url("/a"), "li"), RuleSide("all.html", "li")), pages)
    assert (tmp_path / "all.html").read_text() == f'<ul><li>Zebra<li><a href="{site.url("/x.pdf")}">{NEW}</a> copy</ul>'


@pytest.mark.parametrize(
    ("start", "codec", "written"),
    [
        (b"<meta charset=shift_jis>\xfa\x4a\x87\x90\xff", "cp932", "解析 H&#228;rder"),  # With rare spellings.
        (b"<meta charset=euc-jp>", "euc_jp", "解析 Härder"),
        (b"<meta charset=iso-2022-jp>", "iso2022_jp", "解析 H&#228;rder"),
        (b"<meta charset=latin1>\xe9", "cp1252", "&#35299;&#26512; Härder"),
        (b"\xef\xbb\xbf", "utf-8", "解析 Härder"),
        (b"\xff\xfe", "utf-16-le", "解析 Härder"),
        (b"", "ascii", "&#35299;&#26512; H&#228;rder"),
        (b"\xe9 ", "ascii", "&#35299;&#26512; H&#228;rder"),
    ],
)
def test_the_encoding_and_every_other_byte_stay(fix, start, codec, written):
    old = "<ul>\r\n<li>零の発見".encode(codec, "xmlcharrefreplace")
    _, data = fix("<meta charset=utf-8><li>解析 Härder", start + old + "\r\n</ul>".encode(codec))
    assert data == start + old + f"\r\n<li>{written}\r\n</ul>".encode(codec)


@pytest.mark.parametrize(
    ("source", "target", "wrappers", "cause"),
    [
        ("<p>Room 7, New Road", "<p>Hall 2, Old Street", ("p", "p"), "whole blocks"),
        ("<p>Room 7, New Road", "<p>Welcome<p>Hall 2, Old Street", ("p", "p"), "whole blocks"),
        (ONE, "<ul><li>Zebra<li>Ox</ul>", ("li:first-child",), "would not find it"),
        (ONE, "<ul><li>Zebra</ul>", ("ol",), "broken"),
        (ONE, "<rss><li>Zebra</li></rss>", (), "XML"),
    ],
)
def test_what_cannot_be_fixed_is_left_alone(fix, source, target, wrappers, cause):
    fixed, data = fix(source, target, *wrappers)
    assert (fixed.added, data) == ([], target.encode())
    assert cause in fixed.problems[0]


def test_writing_keeps_mode_and_link_and_spares_a_newer_edit(user, tmp_path):
    real, rule = tmp_path / "real.html", Rule("r", RuleSide("[ab].html", "li"), RuleSide("all.html", "li"))
    for name in "ab":
        (tmp_path / f"{name}.html").write_text(ONE)
    real.write_text("<ul><li>Zebra</ul>")
    (tmp_path / "all.html").symlink_to(real)
    with PageLoader(user, base=tmp_path) as pages:
        stale = FixPlan([check_rule(rule, pages)], pages)
        real.write_text("<ul><li>Yak</ul>")
        assert stale.apply() == [] and "changed" in stale.problems[0]
        real.chmod(0o444)
        assert "read-only" in fix_rule(rule, pages).problems[0]
        real.chmod(0o754)
        assert fix_rule(rule, pages).added == [NEW]
    assert real.read_text() == f"<ul><li>Yak<li>{NEW}</ul>"
    assert real.stat().st_mode & 0o777 == 0o754 and not list(tmp_path.glob(".revoir*"))


PIECES = ["<li>", "</li>", "<ul>", "</ul>", "<p>", "</p>", "<b>", "</b>", "<br>", "<!--<li>-->", "x", "y", "\n"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES)))
def test_a_list_items_extent_holds_its_text(pieces):
    text = "".join(pieces)
    tree = LexborHTMLParser(text)
    positions = Positions(text, tree)
    for node in tree.css("li"):
        extent = positions.of(node)
        assert text.startswith("<li>", extent.start)
        assert text_in(text[extent.start : extent.end]) == "".join(node.text().split())


def test_fixing_clears_the_lab_sites_omissions(revoir, tmp_path):
    site, copy = (lab_site.write_lab_site(tmp_path / name) for name in ("site", "copy"))
    page = site / lab_site.LAB_PAGE
    before = page.read_bytes()
    for name, wrapper in lab_site.MEMBER_WRAPPERS.items():
        RuleFile(site / "rules.toml").add(
            Rule(name, RuleSide(name, wrapper), RuleSide(page.name, lab_site.LAB_WRAPPER))
        )

    patch = revoir("rules", "fix", "-f", "rules.toml", cwd=site).stdout
    assert page.read_bytes() == before
    changed = [line for line in patch.decode("cp932").splitlines()[2:] if line[0] in "+-"]
    assert all(line[0] == "+" for line in changed)
    assert sum("<li>" in line for line in changed) == sum(map(len, lab_site.OMITTED.values()))

    revoir("rules", "fix", "--apply", "-f", "rules.toml", cwd=site)
    revoir("rules", "check", "-f", "rules.toml", cwd=site)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=copy, check=True)
    assert (copy / page.name).read_bytes() == page.read_bytes()
    assert page.read_bytes().count(b"\n") == page.read_bytes().count(b"\r\n")
    sections = dict(part.split("</h3>") for part in page.read_text("cp932").split("<h3>")[1:])
    assert list(sections) == sorted(sections, reverse=True)
    assert all(paper.title in sections[str(paper.year)] for papers in lab_site.OMITTED.values() for paper in papers)


def test_a_rule_set_to_fix_itself_does_so_when_checked(revoir, tmp_path):
    (tmp_path / "a.html").write_text(ONE)
    (tmp_path / "all.html").write_text("<ul><li>Zebra</ul>")
    RuleFile(tmp_path / "rules.toml").add(Rule("r", RuleSide("a.html", "li"), RuleSide("all.html", "li"), fix=True))
    assert b"Added" in revoir("rules", "check", "-f", tmp_path / "rules.toml").stderr
    assert NEW in (tmp_path / "all.html").read_text()


def test_a_row_with_another_price_is_not_added_beside_the_old_one(fix):
    old = "<table><tr><td>Sencha<td>100 g<td>7,50<tr><td>Assam<td>100 g<td>9,80</table>"
    fixed, data = fix(old.replace("9,80", "8,90"), old, "tr", "tr")
    assert data.decode() == old
    assert "all.html: Assam 100 g [[9,80]]" in fixed.conflicts[2]


def test_a_row_is_added_if_its_like_is_on_both_pages(fix):
    marked = "<table><tr><td>Assam<td>100 g⟦<tr><td>Assam<td>250 g⟧</table>"
    expect(fix, marked.replace("⟦", "").replace("⟧", ""), marked, "tr", "tr")


def test_items_that_follow_each_other_keep_their_order(fix):
    source = "<ul><li>Zebra<li>Newt<li>Otter<li>Apple</ul>"
    expect(fix, source, "<ul><li>Zebra⟦<li>Newt<li>Otter⟧<li>Apple</ul>")


def test_an_item_that_differs_is_a_conflict_and_the_rest_is_added(revoir, tmp_path):
    (tmp_path / "a.html").write_text(f"<ul><li>Zebra<li>Merlot 2019, 12 €<li>{NEW}</ul>", "utf-8")
    (tmp_path / "all.html").write_text("<ul><li>Zebra<li>Merlot 2019, 14 €</ul>", "utf-8")
    RuleFile(tmp_path / "rules.toml").add(Rule("r", RuleSide("a.html", "li"), RuleSide("all.html", "li")))
    for options in ((), ("--apply",), ()):
        said = revoir("rules", "fix", "-f", tmp_path / "rules.toml", *options, expect=1).stderr.decode()
        assert "  a.html: Merlot 2019, [[12" in said and "  all.html: Merlot 2019, [[14" in said
    assert (tmp_path / "all.html").read_text("utf-8") == f"<ul><li>Zebra<li>Merlot 2019, 14 €<li>{NEW}</ul>"


PAPER = "Mara Quill. Sketching large graphs. VLDB 2019, pp. 10-22."
RESTYLED = "Quill, M. (2019) Sketching Large Graphs. VLDB."


@pytest.mark.parametrize(
    ("members", "listed", "conflicts"),
    [
        ([[PAPER], [RESTYLED]], [], False),
        ([[PAPER], [PAPER.replace("10-22", "10-28")]], [], True),
        ([[PAPER, RESTYLED]], [], False),
        ([[PAPER, RESTYLED]], [PAPER], False),
    ],
)
def test_a_paper_is_never_listed_twice(user, tmp_path, members, listed, conflicts):
    for name, items in {"all": listed, **{f"m{n}": items for n, items in enumerate(members)}}.items():
        (tmp_path / f"{name}.html").write_text("<ul><li>Zebra" + "".join(f"<li>{item}" for item in items) + "</ul>")
    with PageLoader(user, base=tmp_path) as pages:
        fixed = fix_rule(Rule("r", RuleSide("m*.html", "li"), RuleSide("all.html", "li")), pages)
    assert (tmp_path / "all.html").read_text().count("Sketching") == 1
    assert bool(fixed.conflicts) == conflicts


def test_a_term_whose_key_has_its_definition_brings_that_along(fix):
    marked = f"<ul><li>Zebra⟦<li>{NEW}, Ken Thompson, 1984⟧</ul>"
    expect(fix, f"<dl><dt>{NEW}<dd>Ken Thompson, 1984</dl>", marked, "li", "dt | key(/.+/; + dd)")


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("Fleurie 2022, light red, 19.50", "<td>Fleurie 2022<td>light red<td>19.50"),
        ("Fleurie 2022, 19.50, light red", "<td>Fleurie 2022, 19.50, light red<td><td>"),
    ],
)
def test_a_line_is_parted_into_cells_if_its_figures_fit_the_columns(fix, line, row):
    marked = f"<table><tr><td>Barolo Cannubi 2016<td>dry red<td>58.00⟦<tr>{row}⟧</table>"
    expect(fix, f"<ul><li>{line}</ul>", marked, "tr")
