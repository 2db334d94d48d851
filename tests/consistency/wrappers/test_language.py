import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from revoir.api.rules.wrapping import WrappedItem, as_xml
from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.wrappers import WrapperSyntaxError, parse_wrapper, quoted
from revoir.model import limits
from revoir.model.errors import LimitError

MANUAL = (Path(__file__).parents[3] / "docs/wrappers.md").read_text()
FENCED = dict(re.findall(r"```(\w+)\n(.*?)```", MANUAL, re.S))
URL = "https://example.org/lab/"
seeded = settings(max_examples=300, derandomize=True, deadline=None, database=None)


def items(wrapper, html):
    return parse_wrapper(wrapper).items(LoadedPage(URL, URL, html.encode(), "text/html; charset=utf-8"))


def keys(wrapper, html):
    return [item.key for item in items(wrapper, html)]


@pytest.mark.parametrize(("wrapper", "expected"), re.findall(r"^(\S.*)\n((?:    .*\n)+)", FENCED["wrappers"], re.M))
def test_the_manuals_examples(wrapper, expected):
    assert keys(wrapper, FENCED["html"]) == [line.strip() for line in expected.splitlines()]


def test_the_manuals_output_and_error():
    wrapper = re.search("`(.*)` prints:", MANUAL)[1]
    assert as_xml(map(WrappedItem.of, items(wrapper, FENCED["html"])), URL) + "\n" == FENCED["xml"]
    with pytest.raises(WrapperSyntaxError) as raised:
        parse_wrapper("li a @href")
    assert f"revoir: {raised.value}\n" == FENCED["error"]


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("i, b, .x", "ab"),
        ("""[title="| {a; b} ) '"]""", "a"),
        ("[lang|=en]", "a"),
        ("*|b", "a"),
        ("body |b", "a"),
        (r"#\31 a\:b\|c", "b"),
        ("b /* | { */ + i", "b"),
        ("/* c */ i", "b"),
        ("p:has(> b) > :not(b, [lang]):nth-child(2n + 2)", "b"),
        ("key, year, url, section", "c"),
        (":lang(en)", "a"),
        ("p > :lang('fr')", "b"),
        ("p > :dir(rtl)", "b"),
        ("i, b:visited, b::before", "b"),
        (":scope i", "b"),
        ("\tI\n", "b"),
    ],
)
def test_a_selector_alone_is_a_wrapper(selector, expected):
    html = """<p lang=fr><b class=x lang=en-GB title="| {a; b} ) '">a</b><i dir=rtl id="1a:b|c">b</i></p><key>c"""
    assert keys(selector, html) == list(expected)


@pytest.mark.parametrize(
    ("html", "blocks"),
    [
        ("<b>W</b>or<!-- c -->d<script>x</script><style>y</style>s", ["Words"]),
        ("a<p>b</p>c<br>d<table><td>e<td>f</table>", list("abcdef")),
        (" a&nbsp;\n <i> b </i> co&shy;op ", ["a b coop"]),
        ("<ruby>漢<rt>かん</rt></ruby>字の\n  本", ["漢字の本"]),
        ("<pre>a\n b</pre>c\nd", ["a", "b", "c d"]),
    ],
)
def test_text_is_what_a_reader_sees(html, blocks):
    [item] = items("div", f"<div>{html}</div>")
    assert (item.blocks, item.text) == (blocks, " ".join(blocks))


@pytest.mark.parametrize(
    ("wrapper", "html", "expected"),
    [
        ("title, script", "<title>a</title><script>b</script>", ["a", ""]),
        ("h2 | section()", "<h2>A</h2>a<h3>b</h3>c<h2>B</h2>d<h1>C</h1>e", ["a b c", "d"]),
        ("h2 | section()", "<center><h2>A</h2></center>a<center><h2>B</h2></center>b", ["a", "b"]),
        ("h2 | section()", "<div><h2>A</h2>a</div>no", ["a"]),
        ("[name] | section()", "<h2><a name=x></a>A</h2>a<h2>B</h2>b", ["a"]),
        ("dt | section()", "<dl><dt>A<dd>a<dd>b<dt>B<dd>c</dl>", ["a b", "c"]),
        ("h2 | section() | > p", "<h2>A</h2><p>a</p><div><p>no</div>", ["a"]),
        ("#o | > li > b", "<ul id=o><li><b>a</b><ul><li><b>no</b></ul></ul>", ["a"]),
        ("div | div", "<div><div>a<div>b", ["a b", "b"]),
        ("p | split(br)", "<p><font>a<br><br>b</font>c<br>", ["a", "bc"]),
        ("p | split(br) | key(img | @alt)", "<p>a<img alt=1><br><img alt=2>b", ["1", "2"]),
        ('p | split(", ") | key(a | @href)', "<p><a href=1>a</a>,\n<a href=2>b</a>, c", ["1", "2", "c"]),
        ('p | split(";") | split(br) | /\\w+/', "<p>a; é<br>c d ;e", list("aécde")),
        ('p | @class | split(" ")', "<p class='a  b'>", ["a", "b"]),
        ("p|split(/,| and /)|/[^/]+/", "<p>a/b, c and d", list("abcd")),
        ('p | with("MÜ")', "<p>Mu\u0308<p>Mu", ["Mu\u0308"]),
        ("p | blocks()", "<p>a b<br>c", ["a b", "c"]),
        ("a | @HREF | absolute()", "<base href=/b/><a href=x>a</a><a>", ["https://example.org/b/x"]),
        ("p | /(a+)+$/", "<p>" + "a" * 5000 + "!", []),
        ("p | %year", "<p>12019 arXiv:2019.12345 ２０２０年 (1999a), 2001.", ["２０２０", "1999", "2001"]),
        ("p | %date", "<p>Mar. 4, 2021 2021-03-04T1 2021年3月4日", ["Mar. 4, 2021", "2021-03-04", "2021年3月4日"]),
        ("p | %number", "<p>-3, 10-12, 1,2", ["-3", "10", "12", "1", "2"]),
        ("p | %e-mail", "<p>連絡はa.b@c.example.jpまで.", ["a.b@c.example.jp"]),
        ("p | %url", "<p>(http://a.test/b_(c)), www.d.test。", ["http://a.test/b_(c)", "www.d.test"]),
        ("p | %doi", "<p>(https://doi.org/10.1016/S01(97)1-0).", ["10.1016/S01(97)1-0"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_steps(wrapper, html, expected):
    assert keys(wrapper, html) == expected


@pytest.mark.parametrize(
    ("wrapper", "column"),
    [
        ("", 1),
        ("li | ", 6),
        ("li a[href", 5),
        ("a[b='c]", 5),
        ("ul > li:frist-child b", 8),
        ("li)", 3),
        ("li | splat(br)", 6),
        ("li | split(br", 14),
        ("li | /(a/", 6),
        ("li | /a/x", 9),
        ("li | %yaer", 6),
        ("li {a: b", 9),
        ("li {a: b, c: d}", 12),
        ("li {a: b; a: c}", 11),
        ("li {a: b} | key($c)", 17),
        ("li\0", 3),
        ("with(" * 30, 106),
    ],
)
def test_errors_point_to_their_column(wrapper, column):
    with pytest.raises(WrapperSyntaxError) as raised:
        parse_wrapper(wrapper)
    assert raised.value.column == column


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("NODES", 1000, "1,000 nodes"),
        ("READ_CHARACTERS", 50, "read over 50"),
        ("TEXT_CHARACTERS", 50, "50 characters"),
        ("SECONDS", -1, "seconds"),
    ],
)
def test_a_wrapper_that_multiplies_is_stopped(monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, f"WRAPPER_{limit}", value)
    with pytest.raises(LimitError, match=cause):
        items("* {a: * {a: *}}", "<div>x" * 30)


def test_a_long_selector_does_not_backtrack():
    assert keys("p " + "div " * 30, "<div>" * 60) == []


links = st.tuples(st.sampled_from([" ", " ", " > ", " ~ ", "+", ", ", " /**/ "]), st.sampled_from(["*", "div", "b"]))


@seeded
@given(st.lists(links.map("".join), min_size=4, max_size=6).map("".join))
def test_a_long_selector_matches_what_lexbor_would(rest):
    document = LoadedPage(URL, URL, b"<div><b></b>x<div></div><b><div><div></div></div></b>" * 4)
    found = [item.nodes[0].mem_id for item in parse_wrapper(f"*{rest}").items(document)]
    assert found == list(dict.fromkeys(node.mem_id for node in document.tree.css(f"*{rest}")))


STEPS = ["li", "*", "> *", "+ *", "@href", "%year", "/(?P<a>o)|(.)/", "section()", "until(hr)", "split(br)"]
STEPS += ['split("o")', "blocks()", "absolute()", "with(a)", "key(a)", "{a: *}"]
MARKS = [*"|{}()[]:;,'\"/\\@$%*> \n", " | ", ":not(", ":lang(", "split(", "key("]


@seeded
@given(st.lists(st.sampled_from(STEPS + MARKS) | st.text(st.characters(), max_size=2), max_size=8).map("".join))
def test_the_parser_raises_only_its_own_error(text):
    try:
        items(text, FENCED["html"])
    except WrapperSyntaxError as error:
        assert 1 <= error.column <= len(text) + 1


MARKUP = ["<br>", "<p>", "<b>", "</b>", "<li>", "<pre>", "<h2>", "</h2>", "<img>", " ", "\n", "o", "x", ";"]
pages = st.lists(st.sampled_from([*MARKUP, "&#1;", "\uffff", "]]>", "&lt;"]) | st.text(max_size=2)).map("".join)


@seeded
@given(st.lists(st.sampled_from(STEPS), min_size=1, max_size=4), pages)
def test_any_steps_on_any_page_give_well_formed_xml(steps, html):
    found = items(" | ".join(steps), html)
    assert len(ElementTree.fromstring(as_xml(map(WrappedItem.of, found), html))) == len(found)
    assert all(item.text == " ".join(item.text.split()) == " ".join(item.blocks) for item in found)


@seeded
@given(pages, st.sampled_from([";", "o x", '"', "\\"]))
def test_splitting_markup_is_splitting_its_text(html, separator):
    [text] = keys("body", f"<body>{html}")
    expected = [piece.strip() for piece in re.split(re.escape(separator), text, flags=re.I) if piece.strip()]
    assert keys(f"body | split({quoted(separator)})", f"<body>{html}") == expected
    assert " ".join(keys("body | split(br)", f"<body>{html}")) == text


@pytest.mark.parametrize(
    "wrapper",
    [
        ":is(p a b c)",
        "a:NOT(b, p ~ a ~ b ~ c)",
        "> :has(a b c)",
        ":has(:has(:has(a)))",
        ":is(:is(:is(p a) b) c)",
        "li | split(:where(p/**/ a b c))",
        ":nth-child(2n + 1 of p a b)",
    ],
)
def test_searches_that_multiply_inside_brackets_are_refused(wrapper):
    with pytest.raises(WrapperSyntaxError, match="at most 2 searches"):
        parse_wrapper(wrapper)


def test_searches_within_the_limit_are_taken():
    wrapper = 'ul li:nth-child( 2n + 1 ):has(p a):has(> p > a):not(nav ul li, [title="a b c d"])'
    assert keys(wrapper, "<ul><li><p><a>x</a></ul>") == ["x"]


def test_short_chains_do_not_backtrack_on_deep_pages_and_long_lists():
    assert keys("p div div div", "<div>" * 3000) == keys("p ~ li ~ li ~ li", "<li>" * 3000) == []


def test_either_takes_the_first_alternative_with_text():
    assert keys("div | either(li; p; b)", "<div><li><li>1<p>2</div><div><li> </li><p>3<b>4</div>") == ["", "1 2", "34"]


@pytest.mark.parametrize(
    ("page", "is_named"),
    [
        ("people/ann.html", True),
        ("ann.html", True),
        ("https://lab.test/people/", True),
        ("/site/people/index.html", True),
        ("https://lab.test/people/ren%C3%A9.html", True),
        ("people/joann.html", False),
        ("https://lab.test/people/ann/", False),
    ],
)
def test_pages_are_named_by_the_end_of_their_path(page, is_named):
    names = '("ann.html", "people/index.html"; "rené.html")'
    optional, skipping = parse_wrapper(f"li | optional{names}"), parse_wrapper(f"li | skip{names}")
    assert (optional.is_optional_on(page), optional.skips(page)) == (is_named, False)
    assert (skipping.is_optional_on(page), skipping.skips(page)) == (False, is_named)
    document = LoadedPage(page, URL, b"<li>One")
    assert (len(optional.items(document)), len(skipping.items(document))) == (1, 0 if is_named else 1)


@pytest.mark.parametrize("text", ['skip("a")', "li | skip()", 'li | optional("")', "li | skip(a)", 'with(skip("a"))'])
def test_pages_are_named_in_quotes_and_for_the_whole_wrapper(text):
    with pytest.raises(WrapperSyntaxError, match=r"in quotes|at the end of the wrapper"):
        parse_wrapper(text)
